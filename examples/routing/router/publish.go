package router

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// PaceKey names the metadata in which each version of the edges has its Pace.
const PaceKey = "routing.pace"

// Tables are where a map is kept.
type Tables struct {
	Nodes, Edges store.Store
}

// Publish replaces the map, and returns the commit of its edges. Readers keep the old map until both tables have the
// edition, which must be a new name.
func Publish(ctx context.Context, tables Tables, edition string, edges []Edge) (schema.Commit, error) {
	// Traffic changes no node, so most maps write no file of them, and readers keep those that they have cached.
	options := writer.Options{Key: []string{"first_edge"}, Edition: edition, Incremental: true}
	if _, err := rebuild(ctx, tables.Nodes, options, nodesOf(edges)); err != nil {
		return schema.Commit{}, fmt.Errorf("publishing the nodes: %w", err)
	}
	return PublishEdges(ctx, tables.Edges, edition, edges)
}

// PublishEdges replaces only the edges, which are all that Search reads.
func PublishEdges(ctx context.Context, table store.Store, edition string, edges []Edge) (schema.Commit, error) {
	pace, err := json.Marshal(PaceOf(edges))
	if err != nil {
		return schema.Commit{}, err
	}
	options := writer.Options{Key: []string{"edge_id"}, Edition: edition, Metadata: map[string]string{PaceKey: string(pace)}}
	return rebuild(ctx, table, options, edges)
}

func rebuild[Row any](ctx context.Context, table store.Store, options writer.Options, rows []Row) (schema.Commit, error) {
	w, err := writer.New[Row](ctx, table, options)
	if err != nil {
		return schema.Commit{}, err
	}
	defer w.Close()
	if err := w.Add(ctx, rows...); err != nil {
		return schema.Commit{}, err
	}
	return w.Commit(ctx)
}
