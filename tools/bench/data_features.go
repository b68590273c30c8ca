package main

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
)

// featureRow is what a model reads: an id, 40 floats and a list of 64.
type featureRow struct {
	ID int64 `cistern:"id" json:"id"`
	featureColumns
	Embedding []float32 `cistern:"embedding" json:"embedding"`
}

type featureColumns struct {
	F00, F01, F02, F03, F04, F05, F06, F07, F08, F09 float32
	F10, F11, F12, F13, F14, F15, F16, F17, F18, F19 float32
	F20, F21, F22, F23, F24, F25, F26, F27, F28, F29 float32
	F30, F31, F32, F33, F34, F35, F36, F37, F38, F39 float32
}

var featureRows = rowSource[featureRow]{
	name:   "features",
	rows:   200_000,
	key:    "id",
	newRow: newFeatureRow,
	// Each keeps a 32nd, which is the same number in every type of float.
	thousandth: []string{"F03<0.03125", "F27<0.03125"},
}

func newFeatureRow(r *rand.Rand, id int64) featureRow {
	row := featureRow{ID: id, Embedding: make([]float32, 64)}
	columns := reflect.ValueOf(&row.featureColumns).Elem()
	for _, column := range columns.Fields() {
		column.SetFloat(r.Float64())
	}
	for i := range row.Embedding {
		row.Embedding[i] = float32(r.NormFloat64())
	}
	return row
}

// digest takes a few of the floats, since adding them all would hide the time of the read.
func (f *featureRow) digest() uint64 {
	sum := f.F00 + f.F20 + f.F39 + f.Embedding[0] + f.Embedding[len(f.Embedding)-1]
	return uint64(f.ID)<<32 + uint64(math.Float32bits(sum))
}

func (f *featureRow) hasWholeNumber() bool {
	isWhole := func(v float32) bool { return v == float32(int64(v)) }
	for _, column := range reflect.ValueOf(&f.featureColumns).Elem().Fields() {
		if isWhole(float32(column.Float())) {
			return true
		}
	}
	return slices.ContainsFunc(f.Embedding, isWhole)
}
