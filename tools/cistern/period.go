package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"
)

// A period has its units in falling order, each at most once.
var periodGrammar = regexp.MustCompile(`^(?:([0-9.]+)d)?(?:([0-9.]+)h)?(?:([0-9.]+)m)?(?:([0-9.]+)s)?$`)

// parsePeriod reads a period such as 7d or 1d12h. A day is 24 hours.
func parsePeriod(s string) (period time.Duration, _ error) {
	const advice = "write a period with its units, such as 7d, 1d12h, 90m (minutes) or 0s"
	if s == "0" { // the same in any unit
		return 0, nil
	}
	match := periodGrammar.FindStringSubmatch(s)
	if s == "" || match == nil {
		return 0, errors.New(advice)
	}
	for i, seconds := range []time.Duration{24 * 60 * 60, 60 * 60, 60, 1} {
		if match[i+1] == "" {
			continue
		}
		number, err := time.ParseDuration(match[i+1] + "s")
		if err != nil || number > (math.MaxInt64-period)/seconds {
			return 0, fmt.Errorf("%s, and under 292 years", advice)
		}
		period += number * seconds
	}
	return period, nil
}
