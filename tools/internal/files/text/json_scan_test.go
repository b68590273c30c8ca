package text_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/text"
)

func requireScannedAsJSONTextDoes(t *testing.T, src string) {
	scanner := text.NewJSONScanner([]byte(src))
	got := scanner.Value()
	want, err := jsontext.NewDecoder(strings.NewReader(src), jsontext.AllowDuplicateNames(true)).ReadValue()
	if err != nil {
		require.Nil(t, got, "%q: %v", src, err)
		return
	}
	require.Equal(t, string(want), string(got), "%q", src)
	require.Equal(t, strings.Count(src[:scanner.At], "\n"), scanner.Lines, "%q", src)
}

var jsonSamples = []string{
	` {"a":[1,-0.5e+10,true,false,null],` + "\r\n\t" + `"a":{},"é":[]}`,
	`"\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00 and some more"`,
	`[0,10,1234567890123.25E7]`,
}

func TestJSONScannerAgreesWithJSONTextAfterAnySmallChange(t *testing.T) {
	for _, sample := range jsonSamples {
		for at := range len(sample) {
			requireScannedAsJSONTextDoes(t, sample[:at])
			requireScannedAsJSONTextDoes(t, sample[:at]+sample[at+1:])
			for _, b := range []byte("\x00\x1f\n \"+,-./09:E[\\]_dux{}\x7f\xff") {
				requireScannedAsJSONTextDoes(t, sample[:at]+string([]byte{b})+sample[at+1:])
			}
		}
	}
	for _, depth := range []int{10_000, 10_001} {
		requireScannedAsJSONTextDoes(t, strings.Repeat("[", depth)+strings.Repeat("]", depth))
	}
}

func FuzzJSONScanner(f *testing.F) {
	for _, sample := range jsonSamples {
		f.Add(sample)
	}
	f.Fuzz(requireScannedAsJSONTextDoes)
}
