// Package input reads the areas, times and file settings that users give the examples.
package input

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// FileFlags defines the flags that the errors of `cistern build` may ask for, and adds those that are given to a list
// for load.Options.Flags.
func FileFlags(flags *flag.FlagSet, given *[]string) {
	pass := func(name string) func(string) error {
		return func(value string) error {
			*given = append(*given, "--"+name+"="+value)
			return nil
		}
	}
	const usage = "for the file, as in cistern build"
	for _, name := range []string{"date-order", "decimal-mark", "delimiter", "encoding", "header-line", "names", "quoting"} {
		flags.Func(name, usage, pass(name))
	}
	flags.BoolFunc("drop-nanos", usage, pass("drop-nanos"))
}

// Area reads WEST,SOUTH,EAST,NORTH. As in GeoJSON, a west above the east means that it crosses the 180th meridian.
func Area(text string) (orb.Bound, error) {
	var sides []float64
	for field := range strings.SplitSeq(text, ",") {
		degrees, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return orb.Bound{}, fmt.Errorf("%q is not a number", field)
		}
		sides = append(sides, degrees)
	}
	if len(sides) != 4 || !(sides[1] <= sides[3]) {
		return orb.Bound{}, errors.New("give WEST,SOUTH,EAST,NORTH, with SOUTH no greater than NORTH")
	}
	return orb.Bound{Min: orb.Point{sides[0], sides[1]}, Max: orb.Point{sides[2], sides[3]}}, nil
}
