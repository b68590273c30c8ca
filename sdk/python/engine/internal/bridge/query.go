package bridge

import (
	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/reader"
)

// queries reads an array of what _query.py makes. They borrow from the request.
func (a *arguments) queries() []reader.Query {
	queries := make([]reader.Query, a.count())
	for i := range queries {
		q := &queries[i]
		a.count()
		q.Prefix = a.values()
		q.From = a.values()
		q.After = a.values()
		q.To = a.values()
		q.Through = a.values()
		q.Where = make([]reader.Cond, a.count())
		for j := range q.Where {
			q.Where[j] = a.condition()
		}
		q.Reverse = a.boolean()
		q.Limit = int(a.integer())
	}
	return queries
}

func (a *arguments) condition() (cond reader.Cond) {
	hasValue := a.count() > 2
	cond.Column = a.text()
	cond.Op = a.text()
	switch {
	case hasValue && cond.Op == "in" && msgp.NextType(a.rest) == msgp.ArrayType:
		cond.Value = a.values()
	case hasValue:
		cond.Value = a.value()
	}
	return cond
}
