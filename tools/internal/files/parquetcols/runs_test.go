package parquetcols

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

// decodeByBits is a plain decoder of the first numbers, up to any damage.
func decodeByBits(data []byte, width, most int) (numbers []uint32) {
	number := func(first, bits int) (value uint64) {
		for i := range bits {
			value |= uint64(data[(first+i)/8]>>((first+i)%8)&1) << i
		}
		return value
	}
	for len(numbers) < most {
		header, n := binary.Uvarint(data)
		if n <= 0 || header < 2 || header >= 1<<32 {
			break
		}
		data = data[n:]
		count := int(header / 2)
		size := (width + 7) / 8
		switch {
		case header%2 == 1:
			size = min(count*width, len(data))
			for i := 0; i < 8*count && (i+1)*width <= 8*size && len(numbers) < most; i++ {
				numbers = append(numbers, uint32(number(i*width, width)))
			}
		case size > len(data) || number(0, 8*size)>>width != 0:
			return numbers
		default:
			for range min(count, most-len(numbers)) {
				numbers = append(numbers, uint32(number(0, width)))
			}
		}
		data = data[size:]
	}
	return numbers
}

func FuzzRuns(f *testing.F) {
	for _, width := range []uint8{0, 1, 2, 7, 13, 32} {
		f.Add([]byte("\x09\x5a\xc3\x0f\x99\x26\x01\x21sixteen groups, or as many as there is room for"), width, uint8(18))
		f.Add([]byte("\x26\x01\x03\xa5"), width, uint8(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, width, step uint8) {
		const steps = 20
		width %= 33
		size := int(step) + 1
		want := decodeByBits(data, int(width), steps*size)
		asIndexes := runs{data: data, width: int(width)}
		asLevels := asIndexes
		for range steps {
			indexes := make([]uint32, size)
			indexes = indexes[:asIndexes.indexes(indexes)]
			require.Len(t, indexes, min(size, len(want)))
			levels := make([]byte, size)
			if width <= 8 {
				require.Equal(t, len(indexes), asLevels.levels(levels))
			}
			for i, index := range indexes {
				require.Equal(t, want[i], index)
				require.True(t, width > 8 || uint32(levels[i]) == index)
			}
			want = want[len(indexes):]
		}
	})
}
