package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

const arrowStream = "application/vnd.apache.arrow.stream"

// stalling is a transport that takes the header of a reply with rows, and then reads no more until its context ends.
type stalling struct {
	ctx      context.Context
	answered chan int
}

func (s *stalling) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, "/metadata/") {
		return http.DefaultTransport.RoundTrip(r)
	}
	response, err := http.DefaultTransport.RoundTrip(r.WithContext(s.ctx))
	if err != nil {
		s.answered <- 0
		return nil, err
	}
	defer response.Body.Close()
	s.answered <- response.StatusCode
	<-s.ctx.Done()
	return nil, s.ctx.Err()
}

// largeReads ask a table for the row with the key 1, on each route and in each format.
func largeReads(t *testing.T) map[string]func(ctx context.Context, client *http.Client, table string) {
	plain := func(method, route, body, accept string) func(context.Context, *http.Client, string) {
		return func(ctx context.Context, client *http.Client, table string) {
			request, err := http.NewRequestWithContext(ctx, method, table+route, strings.NewReader(body))
			if err != nil {
				t.Error(err)
				return
			}
			request.Header.Set("Accept", accept)
			_, _ = client.Do(request) //nolint:bodyclose // the transport returns none
		}
	}
	inGo := func(read func(context.Context, *reader.Rows[int64, tabletest.Item])) func(context.Context, *http.Client, string) {
		return func(ctx context.Context, client *http.Client, url string) {
			table, err := sdk.Open(ctx, url, &sdk.Options{HTTP: client, Reader: reader.Options{Poll: -1}})
			if err != nil {
				t.Error(err)
				return
			}
			defer table.Close()
			rows, err := reader.Bind[int64, tabletest.Item](table)
			if err != nil {
				t.Error(err)
				return
			}
			read(ctx, rows)
		}
	}
	return map[string]func(context.Context, *http.Client, string){
		"get":        plain("GET", "/get?key=1", "", "application/json"),
		"Arrow get":  plain("GET", "/get?key=1", "", arrowStream),
		"batch":      plain("POST", "/get", `{"keys": [1, 1]}`, "application/json"),
		"Arrow scan": plain("POST", "/scan", `{"start": 1}`, arrowStream),
		"Go batch": inGo(func(ctx context.Context, rows *reader.Rows[int64, tabletest.Item]) {
			_, _, _ = rows.GetMany(ctx, []int64{1, 1, 1, 1})
		}),
		"Go scan": inGo(func(ctx context.Context, rows *reader.Rows[int64, tabletest.Item]) {
			_, _ = tabletest.Collect(rows.Scan(ctx, reader.Query{Prefix: reader.Key{1}}))
		}),
	}
}

func peakResidentMiB(t *testing.T, pid int) (peak int) {
	_, figure, _ := strings.Cut(readFile(t, fmt.Sprintf("/proc/%d/status", pid)), "VmHWM:")
	_, err := fmt.Sscan(figure, &peak)
	require.NoError(t, err)
	return peak >> 10
}

func TestStalledReadersOfALargeRowLeaveRoomForSmallGets(t *testing.T) {
	const readers, rowBytes, limitMiB = 60, 32 << 20, 1536
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	setTokens(t, "", "")
	program := buildProgram(t)
	items := []tabletest.Item{{ID: 0, Text: "small"}, {ID: 1, Text: strings.Repeat("x", rowBytes)}, {ID: 2, Text: "small"}}

	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		for place, url := range map[string]string{"directory": t.TempDir(), "S3": bucket.URL(fmt.Sprint(compression))} {
			t.Run(fmt.Sprint(place, " ", compression), func(t *testing.T) {
				st, err := sdk.Store(t.Context(), url)
				require.NoError(t, err)
				options := tabletest.ByID()
				options.Compression = compression
				tabletest.Write(t, st, options, items...)
				server := exec.CommandContext(t.Context(), program, "serve", anyPort, "t="+url)
				server.Env = os.Environ()
				address := startServer(t, server)
				table := address + "/tables/t"

				for name, read := range largeReads(t) {
					ctx, leave := context.WithCancel(t.Context())
					transport := &stalling{ctx, make(chan int, 4*readers)}
					var clients sync.WaitGroup
					for range readers {
						clients.Go(func() { read(ctx, &http.Client{Transport: transport}, table) })
					}
					statuses := map[int]int{}
					for range readers {
						statuses[<-transport.answered]++
					}
					status, body := fetch(t, http.DefaultClient, "GET", table+"/get?key=2", "")
					leave()
					clients.Wait()
					require.Less(t, peakResidentMiB(t, server.Process.Pid), limitMiB, name)
					assert.Equal(t, http.StatusOK, status, "%s: %s", name, body)
					assert.Positive(t, statuses[http.StatusOK], name)
					assert.Equal(t, readers, statuses[http.StatusOK]+statuses[http.StatusTooManyRequests], "%s: %v", name, statuses)
					require.Eventually(t, func() bool { return metric(t, address, "read_memory_bytes") == 0 }, time.Minute, 5*time.Millisecond, name)
				}
				t.Logf("at most %d MiB resident", peakResidentMiB(t, server.Process.Pid))

				response, err := http.Get(table + "/get?key=1") //nolint:noctx // the test's deadline will do
				require.NoError(t, err)
				defer response.Body.Close()
				length, err := io.Copy(io.Discard, response.Body)
				require.NoError(t, err)
				assert.Greater(t, length, int64(rowBytes))
			})
		}
	}
}
