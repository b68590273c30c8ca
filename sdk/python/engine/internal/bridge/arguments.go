package bridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/internal/errs"
)

// arguments reads MessagePack values in turn, and lends their bytes. After an error it gives zeros: check err before acting.
type arguments struct {
	rest []byte
	err  error
}

func take[T any](a *arguments, read func([]byte) (T, []byte, error)) (none T) {
	if a.err != nil {
		return none
	}
	taken, rest, err := read(a.rest)
	if err != nil {
		a.fail(errs.Invalid("an argument has the wrong type: %w", err))
		return none
	}
	a.rest = rest
	return taken
}

func (a *arguments) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *arguments) integer() int64 { return take(a, msgp.ReadInt64Bytes) }
func (a *arguments) float() float64 { return take(a, msgp.ReadFloat64Bytes) }
func (a *arguments) boolean() bool  { return take(a, msgp.ReadBoolBytes) }
func (a *arguments) bytes() []byte  { return take(a, msgp.ReadStringZC) }
func (a *arguments) text() string   { return string(a.bytes()) }

// count starts on an array, and returns its length.
func (a *arguments) count() int {
	count := int(take(a, msgp.ReadArrayHeaderBytes))
	if count > len(a.rest) {
		a.fail(errs.Invalid("an array is cut short"))
		return 0
	}
	return count
}

func (a *arguments) texts() []string {
	texts := make([]string, a.count())
	for i := range texts {
		texts[i] = a.text()
	}
	return texts
}

// raw returns the next value as it is encoded.
func (a *arguments) raw() []byte {
	return take(a, func(b []byte) ([]byte, []byte, error) {
		rest, err := msgp.Skip(b)
		return b[:len(b)-len(rest)], rest, err
	})
}

// options reads JSON into a struct.
func (a *arguments) options(into any) {
	decoder := json.NewDecoder(bytes.NewReader(take(a, msgp.ReadBytesZC)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		a.fail(errs.Invalid("%s: a value of the type %s is not allowed there", mismatch.Field, mismatch.Value))
	} else if err != nil {
		a.fail(errs.Invalid("%w", err))
	}
}

// size is an option in bytes, spelled as on the command line.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	count, err := humanize.ParseBytes(string(text))
	if err != nil || count == 0 || count > math.MaxInt {
		return errs.Invalid("%q is not a size, such as 4096, 64KiB, 256MiB or 2GB", text)
	}
	*s = size(count)
	return nil
}

// seconds is an option that is a length of time.
type seconds float64

func (s seconds) duration() time.Duration {
	const longest = 200 * 365 * 24 * time.Hour // a Duration overflows at 292 years
	return time.Duration(math.Ceil(min(float64(s), longest.Seconds()) * float64(time.Second)))
}
