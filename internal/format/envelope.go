package format

import (
	"errors"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/internal/errs"
)

// A manifest or range index is a magic, the CRC of the rest, and a FlatBuffer. It carries its own CRC
// because nothing refers to a staged write's range index.
const envelopeBytes = 8

// seal finishes a FlatBuffer and wraps it in an envelope. what names the object in an error.
func seal(magic string, b *flatbuffers.Builder, root flatbuffers.UOffsetT, what string) ([]byte, error) {
	b.Finish(root)
	body := b.FinishedBytes()
	if len(body) > MaxMetadataBytes-envelopeBytes {
		return nil, errTooLarge(what)
	}
	return append(le.AppendUint32([]byte(magic), Checksum(0, body)), body...), nil
}

func errTooLarge(what string) error {
	return errs.Invalid("the %s would pass the limit of %d MiB", what, MaxMetadataBytes>>20)
}

// decoder reads an unverified FlatBuffer. Its tables may share their parts, so a few bytes could expand into a vast
// tree. To bound that, each part that is read is charged to a budget that depends on the input's size.
type decoder struct{ budget int }

var errOverBudget = errors.New("it decodes to more data than its size allows")

// unseal checks an envelope, then runs decode, turning the panics of Go's FlatBuffers into an error.
func unseal[T any](magic string, data []byte, what string, decode func(*decoder, []byte) (*T, error)) (decoded *T, err error) {
	if len(data) < envelopeBytes || string(data[:len(magic)]) != magic {
		return nil, errs.Corrupt("this is not a %s", what)
	}
	body := slices.Clip(data[envelopeBytes:])
	//fault:envelope-checksum
	if Checksum(0, body) != le.Uint32(data[len(magic):]) {
		return nil, errs.Corrupt("the %s does not match its checksum", what)
	}
	defer func() {
		if cause := recover(); cause != nil {
			decoded = nil
			err = errs.Corrupt("the %s is malformed: %v", what, cause)
		}
	}()
	return decode(&decoder{budget: 2 * len(body)}, body)
}

func (d *decoder) charge(bytes int) {
	d.budget -= bytes
	if d.budget < 0 || bytes < 0 {
		panic(errOverBudget)
	}
}

// count charges for the offsets of a vector's elements, and returns length.
func (d *decoder) count(length int) int {
	d.charge(length * flatbuffers.SizeUOffsetT)
	return length
}

// bytes charges for a vector, and returns it without copying.
func (d *decoder) bytes(vector []byte) []byte {
	d.charge(len(vector))
	return slices.Clip(vector)
}

func (d *decoder) text(vector []byte) string { return string(d.bytes(vector)) }

// tables decodes a vector of tables. It grows the result as it goes, so a false length allocates nothing.
func tables[F, T any](d *decoder, length int, get func(*F, int) bool, convert func(*F) T) []T {
	var result []T
	for i := range d.count(length) {
		var table F
		get(&table, i)
		result = append(result, convert(&table))
	}
	return result
}

// vectorOf encodes a vector of tables or strings.
func vectorOf[T any](b *flatbuffers.Builder, items []T, encode func(*flatbuffers.Builder, T) flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	offsets := make([]flatbuffers.UOffsetT, 0, len(items))
	for _, item := range items {
		if b.Offset() > MaxMetadataBytes {
			break // seal refuses it; going on could overflow the builder
		}
		offsets = append(offsets, encode(b, item))
	}
	return b.CreateVectorOfTables(offsets)
}
