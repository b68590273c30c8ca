package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
)

const (
	demoDrivers = 8
	driverPause = 20 * time.Millisecond
)

// drive asks a server about the city's busy places, as a service would, until ctx ends.
func drive(ctx context.Context, url string, city grid) {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for ctxwait.Sleep(ctx, driverPause) == nil {
		from := city.busyJunction(time.Now())
		method := http.MethodPost
		path := "/tables/trips/scan"
		body := fmt.Sprintf(`{"prefixes": [%d]}`, from)
		switch exits, choice := city.exits(from), rand.IntN(10); {
		case choice < 6:
			method = http.MethodGet
			path = fmt.Sprintf("/tables/roads/get?key=%d&key=%d", from, exits[rand.IntN(len(exits))].To)
			body = ""
		case choice < 8:
			path = "/tables/roads/get"
			body = fmt.Sprintf(`{"keys": [[%d, %d], [%[2]d, %[1]d], [%[1]d, 1]]}`, from, exits[0].To)
		}
		request, err := http.NewRequestWithContext(ctx, method, url+path, strings.NewReader(body))
		if err != nil {
			return
		}
		if response, err := client.Do(request); err == nil { // the server logs and counts its own failures
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
	}
}

// busyJunction picks the centre, a suburb whose rush comes and goes, a parade that crosses the city, or anywhere.
func (g grid) busyJunction(now time.Time) int64 {
	minutes := float64(now.UnixMilli()) / 60_000
	var place float64 // from 0 to 1 along the keys
	switch share := rand.Float64(); {
	case share < 0.45:
		place = 0.5 + 0.025*rand.NormFloat64()
	case share < 0.6+0.15*math.Sin(2*math.Pi*minutes):
		place = 0.18 + 0.015*rand.NormFloat64()
	case share < 0.97:
		place = minutes/3 + 0.01*rand.NormFloat64()
	default:
		place = rand.Float64()
	}
	return 2 * min(int64((place-math.Floor(place))*float64(g.junctions())), g.junctions()-1)
}
