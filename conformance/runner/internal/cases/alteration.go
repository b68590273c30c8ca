package cases

import (
	"cmp"
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// The golden tables that are altered.
const (
	// usualVictim has in its version 3 a hashed layer of two files with several leaves each, a compressed layer and a layer
	// of dead keys; and it has a staged append.
	usualVictim = "layers"
	// incrementalVictim has three layers, and a staged incremental rebuild with a difference.
	incrementalVictim = "incremental"
)

// Alteration is a change to the victim's objects, and what must come of it.
type Alteration struct {
	Name string
	// Version is the one to read: a number, "staged" for the staged write, or "" for the current one.
	Version string
	// Error is the only error that a read may give, if any, and Mentions is then in its message. A scan of all
	// the rows must give it, unless it is Optional: a reader need not rely on what was changed.
	Error, Mentions string
	Optional        bool

	// refusal, if there is one, is the error that an attempt to commit must give.
	refusal string
	victim  string
	change  func(victim)
}

// Victim names the golden table to alter.
func (a Alteration) Victim() string { return cmp.Or(a.victim, usualVictim) }

// victim is the table as an alteration finds it.
type victim struct {
	*objects.Table
	staged *objects.Layer
	// difference is the staged write's, if it has one.
	difference *objects.Layer
}

// Apply changes a copy of the victim's objects, whose staged write has this id.
func (a Alteration) Apply(original objects.Set, stagedID string) (objects.Set, error) {
	set := objects.Set{}
	for path, data := range original {
		set[path] = slices.Clone(data)
	}
	table, err := set.Current()
	if err != nil {
		return nil, err
	}
	staged, err := set.Layer(stagedID)
	if err != nil {
		return nil, err
	}
	v := victim{Table: table, staged: staged}
	if staged.Overlay != nil {
		if v.difference, err = set.Layer(staged.Overlay.Difference.WriteID); err != nil {
			return nil, err
		}
	}
	a.change(v)
	return set, nil
}

// Commits returns the attempts that must be refused, if any. The unaltered victim would accept each.
func (a Alteration) Commits(stagedID string) (steps []model.Step) {
	if a.refusal == "" {
		return nil
	}
	steps = append(steps, refused(model.Step{Op: "publish", WriteID: stagedID}, a.refusal))
	if a.Version == "staged" {
		return steps
	}
	rows := tripRows(0, 2, "late")
	rebuild := forced(write("rebuild", trips, single, rows...))
	for _, step := range []model.Step{write("append", trips, single, rows...), deletion(trips, single, rows...), rebuild} {
		steps = append(steps, refused(step, a.refusal))
	}
	return steps
}

func corrupt(name string, change func(victim)) Alteration {
	return Alteration{Name: name, Error: "corrupt", change: change}
}

func (a Alteration) optional() Alteration {
	a.Optional = true
	return a
}

func (a Alteration) at(version string) Alteration {
	a.Version = version
	return a
}

func (v victim) oldest() *objects.Layer { return v.Layers[0] }
func (v victim) dataPath() string       { return v.oldest().FilePath(0) }
func (v victim) root() objects.Piece    { return v.oldest().Roots[0] }
func (v victim) leaf() objects.Piece    { return v.root().Children[1] }
func (v victim) block() objects.Piece   { return v.leaf().Children[0] }
func (v victim) zstd() objects.Piece    { return v.Layers[1].Roots[0].Blocks()[0] }
func (v victim) deadRows() []byte       { return v.Layers[2].Roots[0].Children[0].Dead }

func (v victim) swap(a, b string)  { v.Set[a], v.Set[b] = v.Set[b], v.Set[a] }
func (v victim) halve(path string) { v.Set[path] = v.Set[path][:len(v.Set[path])/2] }

func inPointer(change func(*objects.Pointer)) func(victim) {
	return func(v victim) {
		change(&v.Pointer)
		v.SavePointer()
	}
}

func pointerText(text string) func(victim) {
	return func(v victim) { v.Set[objects.PointerPath] = []byte(text) }
}

func inManifest(change func(*objects.Manifest)) func(victim) {
	return func(v victim) {
		change(&v.Manifest)
		v.SaveManifest()
	}
}

func inIndex(change func(*objects.Layer)) func(victim) {
	return func(v victim) {
		change(v.oldest())
		v.SaveIndexes()
	}
}
