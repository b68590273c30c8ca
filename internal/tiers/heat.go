package tiers

import "sync/atomic"

// heat is whether a piece has been used, how often again (at most MaxUses), and a row that was read from it.
type heat struct{ bits atomic.Uint32 }

// MaxUses is the most times that a piece is passed over for having been used.
const MaxUses = 3

const (
	usedFlag = 4
	rowShift = 3
)

// Touch notes a read of a row.
func (h *heat) Touch(row int) {
	// A hot piece is not written to, or its line would pass between cores. Updates lost to races do not matter.
	if bits := h.bits.Load(); bits == 0 {
		h.Set(row, 0)
	} else if bits&MaxUses != MaxUses {
		h.Set(row, int(bits&MaxUses)+1)
	}
}

func (h *heat) Set(row, uses int) { h.bits.Store(uint32(row<<rowShift | usedFlag | uses)) }

func (h *heat) Get() (row, uses int, used bool) {
	bits := h.bits.Load()
	return int(bits >> rowShift), int(bits & MaxUses), bits != 0
}

// expect notes that a read is coming, so that the piece is passed over at least once.
func (h *heat) expect() {
	if row, uses, _ := h.Get(); uses == 0 {
		h.Set(row, 1)
	}
}

// cool spends one use, if there is one.
func (h *heat) cool() bool {
	row, uses, _ := h.Get()
	if uses > 0 {
		h.Set(row, uses-1)
	}
	return uses > 0
}
