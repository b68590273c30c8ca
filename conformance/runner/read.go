package main

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// reading is what a reader must return for one version of a table.
type reading struct {
	version string
	want    *model.Version // nil if there is no such version
	// allowed is the one error that may stand in for an answer, and mentions is then in its message.
	allowed, mentions string
	// mustFail says that a scan of all the rows must give that error.
	mustFail bool
}

// check is a request, and the rows of the right answer.
type check struct {
	driver.Request
	rows []model.Row
}

func (r reading) checks(dir string) []check {
	ask := func(op string) check {
		return check{Request: driver.Request{Table: dir, Version: r.version, Step: model.Step{Op: op}}}
	}
	if r.want == nil {
		return []check{ask("scan")}
	}
	checks := []check{ask("describe")}
	for _, query := range cases.Queries(r.want) {
		scan := ask("scan")
		scan.Query = query
		scan.rows = r.want.Scan(query)
		checks = append(checks, scan)
	}
	get := ask("get")
	get.Keys = cases.Keys(r.want)
	for _, key := range get.Keys {
		get.rows = append(get.rows, r.want.Get(key))
	}
	batch := get
	batch.Op = "batch"
	return append(checks, get, batch)
}

// run stops at the first check that fails.
func (r reading) run(reader *driver.Driver, checks []check) error {
	for _, c := range checks {
		reply, err := reader.Call(c.Request)
		if err == nil {
			err = r.judge(c, reply)
		}
		if err != nil && c.Op == "scan" {
			return fmt.Errorf("scan %s: %w", model.Show(c.Query), err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.Op, err)
		}
	}
	return nil
}

func (r reading) judge(c check, reply driver.Reply) error {
	// Rows that came before an error must be right too.
	for i, got := range reply.Rows {
		if i >= len(c.rows) {
			return mismatch(fmt.Sprint("row ", i+1), text("no more rows"), got)
		}
		if err := r.judgeRow(c, i, got); err != nil {
			return err
		}
	}
	switch {
	case reply.Error != "":
		return r.judgeError(reply.Error, reply.Message)
	case r.mustFail && c.Op == "scan" && reflect.ValueOf(c.Query).IsZero():
		return mismatch("the outcome", text("the error "+r.allowed), text(fmt.Sprint(len(reply.Rows), " rows, and no error")))
	case len(reply.Rows) < len(c.rows):
		return mismatch(fmt.Sprint("row ", len(reply.Rows)+1), c.rows[len(reply.Rows)], text("no more rows"))
	case c.Op == "describe":
		return cmp.Or(same("the version", r.want.Number, reply.Version), same("the schema", r.want.Schema, reply.Schema),
			sameMaps("the metadata", r.want.Metadata, reply.Metadata))
	default:
		return nil
	}
}

func (r reading) judgeRow(c check, i int, got any) error {
	failure, failed := got.(map[string]any)
	row, isRow := got.([]any)
	switch {
	case (isRow || got == nil) && reflect.DeepEqual(c.rows[i], row):
		return nil
	case c.Op == "scan":
		return mismatch(fmt.Sprint("row ", i+1), c.rows[i], got)
	case failed:
		if err := r.judgeError(fmt.Sprint(failure["error"]), fmt.Sprint(failure["message"])); err != nil {
			return fmt.Errorf("key %s: %w", model.Show(c.Keys[i]), err)
		}
		return nil
	default:
		return mismatch("key "+model.Show(c.Keys[i]), c.rows[i], got)
	}
}

func (r reading) judgeError(kind, message string) error {
	got := refusal(kind, message)
	switch {
	case r.allowed == "":
		return mismatch("the outcome", text("no error"), got)
	case kind != r.allowed:
		return mismatch("the outcome", text("the error "+r.allowed), got)
	case !strings.Contains(message, r.mentions):
		return mismatch("the message", text("one that names "+r.mentions), got)
	default:
		return nil
	}
}
