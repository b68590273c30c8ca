package input

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// Point reads LON,LAT.
func Point(text string) (orb.Point, error) {
	degrees, err := numbers(text, "LON,LAT")
	if err != nil {
		return orb.Point{}, err
	}
	return orb.Point(degrees), CheckDegrees(orb.Point(degrees))
}

// Area reads WEST,SOUTH,EAST,NORTH. As in GeoJSON, a west above the east means that it crosses the 180th meridian.
func Area(text string) (orb.Bound, error) {
	sides, err := numbers(text, "WEST,SOUTH,EAST,NORTH")
	if err != nil {
		return orb.Bound{}, err
	}
	area := orb.Bound{Min: orb.Point(sides[:2]), Max: orb.Point(sides[2:])}
	if area.Bottom() > area.Top() {
		err = errors.New("SOUTH is greater than NORTH")
	} else if area.Left() > area.Right() && area.Left()-area.Right() < 180 { // far likelier a slip than most of the world
		err = errors.New("WEST is east of EAST")
	}
	return area, cmp.Or(CheckDegrees(area.Min, area.Max), err)
}

// numbers reads one for each name in a form such as "LON,LAT".
func numbers(text, form string) (all []float64, _ error) {
	for field := range strings.SplitSeq(text, ",") {
		number, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a number: give %s in degrees", field, form)
		}
		all = append(all, number)
	}
	if len(all) != strings.Count(form, ",")+1 {
		return nil, fmt.Errorf("give %s in degrees", form)
	}
	return all, nil
}

// CheckDegrees refuses a point that is not on the globe, as one in metres is not.
func CheckDegrees(points ...orb.Point) error {
	for _, p := range points {
		if !(math.Abs(p.Lon()) <= 180 && math.Abs(p.Lat()) <= 90) {
			return fmt.Errorf("%v, %v is not a longitude and a latitude in degrees", p.Lon(), p.Lat())
		}
	}
	return nil
}
