package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

const editionPrefix = "routing-"

// newEdition names one map. A real pipeline would use its run's id.
func newEdition() string { return fmt.Sprintf("%s%08x", editionPrefix, rand.Uint32()) }

// openTables opens the two tables under a URL, for a map of so many edges.
func openTables(ctx context.Context, url string, edges int) (tables router.Tables, err error) {
	if _, err := openOwn(ctx, url, edges); err != nil { // nothing is written within another's table
		return tables, err
	}
	if tables.Nodes, err = openOwn(ctx, under(url, "nodes"), edges); err != nil {
		return tables, err
	}
	tables.Edges, err = openOwn(ctx, under(url, "edges"), edges)
	return tables, err
}

// under keeps an S3 URL's query, which has its encryption, at the end.
func under(url, name string) string {
	query := ""
	if at := strings.Index(url, "?"); at >= 0 && strings.Contains(url, "://") {
		url, query = url[:at], url[at:]
	}
	return strings.TrimSuffix(url, "/") + "/" + name + query
}

// openOwn refuses a table that a map of so many edges should not replace.
func openOwn(ctx context.Context, url string, edges int) (store.Store, error) {
	table, err := cistern.Store(ctx, url)
	if err != nil {
		return nil, err
	}
	history, err := admin.History(ctx, table)
	if errors.Is(err, reader.ErrNoTable) {
		return table, nil
	}
	if err != nil {
		return nil, err
	}
	current := history[0]
	hasEdges := current.Metadata[router.PaceKey] != ""
	switch {
	case !hasEdges && !strings.HasPrefix(current.Edition, editionPrefix):
		return nil, fmt.Errorf("%s has a table that this example did not make: choose another place", url)
	case hasEdges && current.Rows > 2*int64(edges): // the commit would need Force
		return nil, fmt.Errorf("%s has a map of %d edges, over twice as many as this one: choose another place", url, current.Rows)
	}
	return table, nil
}
