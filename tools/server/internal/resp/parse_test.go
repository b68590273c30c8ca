package resp

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// parseAll gives the input to a parser so many bytes at a time.
func parseAll(t *testing.T, input []byte, step, maxBytes int) (commands [][][]byte, _ error) {
	var p parser
	for start, end := 0, 0; ; {
		args, size, err := p.next(input[start:end:end], nil, maxBytes)
		switch {
		case err != nil:
			_, _, again := p.next(input[start:end:end], nil, maxBytes)
			require.Equal(t, err, again)
			return commands, err
		case size > 0:
			require.LessOrEqual(t, size, maxBytes)
			commands = append(commands, args)
			start += size
		case end == len(input):
			require.Less(t, end-start, maxBytes)
			return commands, nil
		default:
			end = min(end+step, len(input))
		}
	}
}

func FuzzParser(f *testing.F) {
	for _, seed := range []string{
		"*2\r\n$3\r\nGET\r\n$1\r\na\r\n*0\r\n*1\r\n$0\r\n\r\n", "GET a\r\n\nECHO \"a\\x41\\n\" 'b\\''\n", "GET / HTTP/1.1\r\n",
		"*1\r\n$-2\r\n", "*1\r\n$9223372036854775807\r\n", "*1000000000\r\n", "*1\r\n$1\r\nab\r\n", "\x16\x03",
	} {
		f.Add([]byte(seed), uint8(1), uint8(200))
	}
	f.Fuzz(func(t *testing.T, input []byte, step, limit uint8) {
		maxBytes := 1 + int(limit)
		before := bytes.Clone(input)
		whole, wholeErr := parseAll(t, input, len(input), maxBytes)
		pieces, piecesErr := parseAll(t, input, 1+int(step), maxBytes)
		require.Equal(t, before, input)
		require.Equal(t, whole, pieces)
		require.Equal(t, wholeErr, piecesErr)

		for _, args := range whole {
			encoded := appendHeader(nil, '*', len(args))
			for _, arg := range args {
				encoded = appendBulk(encoded, arg)
			}
			again, err := parseAll(t, encoded, len(encoded), maxCommandBytes)
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintf("%q", [][][]byte{args}), fmt.Sprintf("%q", again))
		}
	})
}
