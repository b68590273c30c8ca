package objects

import "slices"

// These are from Roaring's portable format.
const (
	cookieWithoutRuns = 12346
	cookieWithRuns    = 12347
	maxArrayValues    = 4096
	// With runs, a bitmap of fewer containers has no offsets.
	minContainersForOffsets = 4
)

// roaring returns the bitmap of a leaf, given the dead rows of each of its blocks in order, or nil if there are none.
func roaring(blocks [][]uint16, mayUseRuns bool) []byte {
	var descriptions []byte
	var containers [][]byte
	areRuns := make([]byte, (len(blocks)+7)/8)
	withRuns := false
	for block, rows := range blocks {
		if len(rows) == 0 {
			continue
		}
		container := appendUint16s(nil, rows...)
		if len(rows) > maxArrayValues {
			container = bitsetContainer(rows)
		}
		// Some libraries refuse runs that save nothing.
		if runs := runContainer(rows); mayUseRuns && len(runs) < len(container) {
			container = runs
			withRuns = true
			areRuns[len(containers)/8] |= 1 << (len(containers) % 8)
		}
		containers = append(containers, container)
		descriptions = appendUint16s(descriptions, uint16(block), uint16(len(rows)-1))
	}
	n := len(containers)
	if n == 0 {
		return nil
	}
	header := le.AppendUint32(le.AppendUint32(nil, cookieWithoutRuns), uint32(n))
	if withRuns {
		header = append(appendUint16s(nil, cookieWithRuns, uint16(n-1)), areRuns[:(n+7)/8]...)
	}
	header = append(header, descriptions...)
	if !withRuns || n >= minContainersForOffsets {
		offset := len(header) + 4*n
		for _, container := range containers {
			header = le.AppendUint32(header, uint32(offset))
			offset += len(container)
		}
	}
	return append(header, slices.Concat(containers...)...)
}

func runContainer(rows []uint16) []byte {
	var runs []uint16 // each one's start, and its length less one
	for i, row := range rows {
		if i > 0 && row == rows[i-1]+1 {
			runs[len(runs)-1]++
		} else {
			runs = append(runs, row, 0)
		}
	}
	return appendUint16s(appendUint16s(nil, uint16(len(runs)/2)), runs...)
}

func bitsetContainer(rows []uint16) []byte {
	bits := make([]byte, 1<<16/8)
	for _, row := range rows {
		bits[row/8] |= 1 << (row % 8)
	}
	return bits
}

func appendUint16s(data []byte, values ...uint16) []byte {
	for _, value := range values {
		data = le.AppendUint16(data, value)
	}
	return data
}
