package input_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// lake is a bucket that inputs are read from through a proxy.
type lake struct {
	testenv.Bucket
	proxy *servers.Proxy
}

func useLake(t *testing.T, direct testenv.Bucket) lake {
	proxied, proxy := direct.Proxied(t)
	proxied.Setenv(t)
	return lake{direct, proxy}
}

// upload takes keys and contents, in turn.
func (l lake) upload(t *testing.T, objects ...string) {
	t.Helper()
	client := l.Client()
	var uploads errgroup.Group
	uploads.SetLimit(8)
	for i := 0; i < len(objects); i += 2 {
		uploads.Go(func() error {
			_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &l.Name, Key: &objects[i], Body: strings.NewReader(objects[i+1])})
			return err
		})
	}
	require.NoError(t, uploads.Wait())
}

func isRead(r *http.Request) bool { return r.Header.Get("Range") != "" }

func isListing(r *http.Request) bool { return r.URL.Query().Has("list-type") }

// outcome spells all that reading some paths gave, without their root.
func outcome(t *testing.T, root string, paths []string) string {
	rooted := make([]string, len(paths))
	for i := range paths {
		rooted[i] = root + paths[i]
	}
	got, err := load(t.Context(), input.Options{}, rooted...)
	if err != nil {
		require.ErrorIs(t, err, errs.ErrInvalid)
		return strings.ReplaceAll(err.Error(), root, "")
	}
	return strings.ReplaceAll(got.String()+"\n"+got.notes, root, "")
}

func TestAFolderOnS3ReadsAsALocalOne(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	folders := []string{"data", "data2", "data-b", "data b", "k=1", "k=2", "k=a%2Fb", "j=é+&", "_k=3", ".staging", "_logs"}
	names := []string{"part-1.csv", "part-10.csv", "part-2.csv", "a+b%20.csv", "data.csv", "x;y'<z>.csv", ".part-1.crc", "_SUCCESS"}
	markers := []string{
		"_logs/a.csv", "_logs/b.csv", "_temporary/0/part-9.csv", "_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json",
		"_spark_metadata/0", "_spark_metadata/0", "_spark_metadata/1",
	}
	var outcomes strings.Builder
	for seed := range uint64(27) {
		r := rand.New(rand.NewPCG(seed, 1))
		pick := func(from []string) string { return from[r.IntN(len(from))] }
		dirs := []string{"top"}
		for range 4 {
			dirs = append(dirs, pick(dirs)+"/"+pick(folders))
		}
		objects := map[string]string{}
		choices := []string{"top", "top/"}
		for i := range 8 {
			name := pick(dirs) + "/" + pick(names)
			objects[name] = fmt.Sprintf("id\n%d\n", i)
			choices = append(choices, name, path.Dir(name))
		}
		committed := slices.Sorted(maps.Keys(objects))[:4]
		objects[pick(dirs[:2])+"/"+markers[seed%uint64(len(markers))]] = sinkBatch(committed...)
		local, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		var uploads []string
		for name, content := range objects {
			put(t, filepath.Join(local, name), content)
			uploads = append(uploads, fmt.Sprint(seed, "/", name), content)
		}
		l.upload(t, uploads...)
		for _, paths := range [][]string{{"top"}, {pick(choices[2:])}, {pick(choices[2:]), pick(choices[2:])}} {
			want := outcome(t, local+"/", paths)
			require.Equal(t, want, outcome(t, l.URL(fmt.Sprint(seed))+"/", paths), "seed %d, %q", seed, paths)
			outcomes.WriteString(want)
		}
	}
	for _, met := range []string{"k:", "Delta", "Hudi", "Iceberg", "no _SUCCESS", "is left out", "lacks", "has no data files"} {
		assert.Contains(t, outcomes.String(), met)
	}
}

func TestKeysThatNoDirectoryCouldHold(t *testing.T) {
	l := useLake(t, testenv.FakeS3(t)) // MinIO takes few of them
	l.upload(t, "d", "", "d/k=1", "", "d/k=1/a.json", `{"id":1}`, "d/k=2_$folder$", "", "d/k=2/a?b#c.json", `{"id":2}`,
		"both", `{"id":3}`, "both/a.json", `{"id":4}`, "emr/_temporary_$folder$", "", "emr/a.json", `{"id":5}`,
		"outer/t.parquet", "", "outer/t.parquet/a.json", `{"id":6}`)
	requireRefused(t, "no _SUCCESS", input.Options{}, l.URL("emr"))
	assert.Equal(t, "id:int64\n6", mustLoad(t, input.Options{}, l.URL("outer")).String())
	assert.Equal(t, "id:int64 k:int64\n1 1\n2 2", mustLoad(t, input.Options{}, l.URL("d")).String())
	assert.Equal(t, "id:int64\n3", mustLoad(t, input.Options{}, l.URL("both")).String())
	assert.Equal(t, "id:int64\n4", mustLoad(t, input.Options{}, l.URL("both")+"/").String())
}

func TestNamingInputsOnS3(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	l.upload(t, "data/", "", "data/k=1/", "", "data/k=1/a.csv", oneRow, "data2/b.csv", "id\n2\n", "marked/", "", "empty.csv", "")
	data := l.URL("data")
	for _, url := range []string{data, data + "//", data + "?sse=AES256", strings.Replace(data, "s3:", "S3A:", 1)} {
		assert.Equal(t, "id:int64 k:int64\n1 1", mustLoad(t, input.Options{}, url).String(), url)
	}
	assert.Len(t, mustLoad(t, input.Options{}, "s3://"+l.Name).rows, 2)
	assert.Len(t, mustLoad(t, input.Options{}, l.URL("data2"), put(t, filepath.Join(t.TempDir(), "c.csv"), oneRow)).rows, 2)
	requireRefused(t, l.URL("dat")+": no such object or folder", input.Options{}, l.URL("dat"))
	requireRefused(t, "no such object or folder", input.Options{}, l.URL("data2/b.csv")+"/")
	requireRefused(t, "patterns are not expanded", input.Options{}, l.URL("data2/*.csv"))
	requireRefused(t, "marked has no data files", input.Options{}, l.URL("marked"))
	requireRefused(t, "empty.csv is empty", input.Options{}, l.URL("empty.csv"))
	requireRefused(t, "given twice", input.Options{}, data, strings.Replace(data, "s3:", "s3a:", 1)+"/")
	requireRefused(t, "takes no user name", input.Options{}, "s3://me:secret@"+l.Name+"/data")
	_, err := load(t.Context(), input.Options{}, "s3://"+l.Name+"-absent/a.csv")
	require.ErrorContains(t, err, "the bucket does not exist")

	l.upload(t, "job/_temporary/", "", "job/a.csv", oneRow)
	requireRefused(t, "no _SUCCESS", input.Options{}, l.URL("job/a.csv"))

	l.Restrict(t, "s3:GetObject").Setenv(t)
	assert.Len(t, mustLoad(t, input.Options{}, l.URL("data2/b.csv")).rows, 1)
	_, err = load(t.Context(), input.Options{}, data)
	require.ErrorIs(t, err, fs.ErrPermission)
}

func TestManyObjectsAreListedInPagesAndFetchedTogether(t *testing.T) {
	l := useLake(t, testenv.FakeS3(t))
	var objects []string
	var want []any
	for i := range int64(1010) {
		objects = append(objects, fmt.Sprintf("d/%04d.json", i), fmt.Sprintf(`{"id":%d}`, i))
		want = append(want, i)
	}
	l.upload(t, objects...)
	var reads atomic.Int64
	together := make(chan struct{})
	l.proxy.Inject(servers.Fault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if reads.Add(1) == 32 {
			close(together)
		}
		select {
		case <-together:
			forward.ServeHTTP(w, r)
		case <-r.Context().Done():
		case <-time.After(time.Minute):
		}
	}).When(isRead))
	assert.Equal(t, want, mustLoad(t, input.Options{}, l.URL("d")).column(t, "id"))
	assert.Less(t, reads.Load(), int64(1500))
}

func TestOpenFetchesEachSmallObjectOnce(t *testing.T) {
	l := useLake(t, testenv.FakeS3(t))
	const count = 70 // too many to keep
	content := encode(t, "parquet", tripsBatch(t))
	content = content[:4] + strings.Repeat("\x00", 1<<20-len(content)) + content[4:] // only the footer is read
	var objects []string
	for i := range count {
		objects = append(objects, fmt.Sprintf("d/%d.parquet", i), content)
	}
	l.upload(t, objects...)
	var reads atomic.Int64
	l.proxy.Inject(servers.Fault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		reads.Add(1)
		forward.ServeHTTP(w, r)
	}).When(isRead))
	source, err := input.Open(t.Context(), []string{l.URL("d")}, input.Options{})
	require.NoError(t, err)
	require.NoError(t, source.Close())
	assert.EqualValues(t, count, reads.Load())
}

// largeFiles returns the same rows in each format, too many for the pieces at a file's two ends. Most is in column blob.
func largeFiles(t *testing.T) map[string]string {
	const rows, width = 1500, 1000
	noise := tabletest.Noise(rows * width)
	layout := arrow.NewSchema([]arrow.Field{field("id", arrow.PrimitiveTypes.Int64), field("blob", arrow.BinaryTypes.String)}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, layout)
	csv := bytes.NewBufferString("id,blob\n")
	var json, parquet, stream bytes.Buffer
	for i := range rows {
		blob := fmt.Sprintf("x%x", noise[i*width:][:width])
		builder.Field(0).(*array.Int64Builder).Append(int64(i))
		builder.Field(1).(*array.StringBuilder).Append(blob)
		fmt.Fprintf(csv, "%d,%s\n", i, blob)
		fmt.Fprintf(&json, "{\"id\":%d,\"blob\":%q}\n", i, blob)
	}
	batch := builder.NewRecordBatch()
	require.NoError(t, pqarrow.WriteTable(array.NewTableFromRecords(layout, []arrow.RecordBatch{batch}), &parquet, 500, nil, pqarrow.DefaultWriterProps()))
	w := ipc.NewWriter(&stream, ipc.WithSchema(layout))
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	return map[string]string{
		"t.csv": csv.String(), "t.jsonl": json.String(), "t.parquet": parquet.String(), "t.arrows": stream.String(),
		"t.csv.gz": gzipped(t, csv.String()),
	}
}

// isOfTheMiddle matches a read of what follows a file's first piece.
func isOfTheMiddle(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Range"), "bytes=262144-")
}

func TestLargeObjects(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	files := largeFiles(t)
	want := mustLoad(t, input.Options{}, put(t, filepath.Join(t.TempDir(), "t.csv"), files["t.csv"])).rows
	noSpool := input.Options{TempDir: filepath.Join(t.TempDir(), "absent")}
	for name, content := range files {
		l.upload(t, name, content)
		l.proxy.Inject(servers.CutBody().Times(1).When(isOfTheMiddle))
		assert.True(t, assert.ObjectsAreEqual(want, mustLoad(t, noSpool, l.URL(name)).rows), name)

		l.proxy.Inject(servers.Refuse(http.StatusForbidden, "InvalidObjectState", "archived").When(isOfTheMiddle))
		_, err := load(t.Context(), noSpool, l.URL(name))
		require.ErrorContains(t, err, "InvalidObjectState", name)
		assert.True(t, strings.HasPrefix(err.Error(), "read "+l.URL(name)+": the server refused"), err)
		require.NotErrorIs(t, err, errs.ErrInvalid, name)

		replace := sync.OnceFunc(func() { l.upload(t, name, content[:300_000]+"0"+content[300_000:len(content)-1]) })
		l.proxy.Inject(servers.Fault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			replace()
			forward.ServeHTTP(w, r)
		}).When(isOfTheMiddle))
		requireRefused(t, l.URL(name)+" changed while it was being read", noSpool, l.URL(name))
	}
}

func TestAChangeIsSeenEvenIfTheServerIgnoresIfMatch(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	l.upload(t, "a.csv", oneRow)
	l.proxy.Inject(servers.EditReply(func(reply *httptest.ResponseRecorder) { reply.Header().Set("ETag", `"other"`) }).When(isRead))
	requireRefused(t, "a.csv changed", input.Options{}, l.URL("a.csv"))
	l.proxy.Inject(servers.EditReply(func(reply *httptest.ResponseRecorder) { reply.Header().Del("ETag") }))
	_, err := load(t.Context(), input.Options{}, l.URL("a.csv"))
	require.ErrorContains(t, err, "gave no ETag")
}

func TestAFailedRequestIsNeverTakenForAnAnswer(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	l.upload(t, "delta/_delta_log/0.json", "{}", "delta/a.csv", oneRow, "sink/_spark_metadata/0", sinkBatch("a.csv"), "sink/a.csv", oneRow)
	failure := servers.Refuse(http.StatusBadRequest, "Broken", "broken")
	for url, fails := range map[string]func(*http.Request) bool{l.URL("delta/a.csv"): isListing, l.URL("sink"): isRead} {
		l.proxy.Inject(failure.When(fails))
		_, err := load(t.Context(), input.Options{}, url)
		require.ErrorContains(t, err, "Broken")
		require.NotErrorIs(t, err, errs.ErrInvalid)
	}
}

func TestTheNextFilesAreFetchedWhileOneIsRead(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	for name, content := range largeFiles(t) {
		l.upload(t, name+"/1"+name, content, name+"/2"+name, content)
		second := make(chan struct{})
		asked := sync.OnceFunc(func() { close(second) })
		l.proxy.Inject(servers.Fault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/2"+name) {
				asked()
			}
			select {
			case <-second:
				forward.ServeHTTP(w, r)
			case <-r.Context().Done():
			}
		}).When(isOfTheMiddle))
		assert.Len(t, mustLoad(t, input.Options{}, l.URL(name)).rows, 3000, name)
	}
}
