package s3store_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
	"github.com/cistern/cistern/writer"
)

// New takes a client, here of an S3 in memory. Open(ctx, "s3://maps/roads") makes one from the usual AWS settings.
func Example() {
	ctx := context.Background()
	buckets := s3mem.New()
	check(buckets.CreateBucket("maps"))
	fake := httptest.NewServer(gofakes3.New(buckets).Server())
	defer fake.Close()
	client := s3.New(s3.Options{
		BaseEndpoint: &fake.URL, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
	})

	st := s3store.New(client, "maps", "roads")
	writeRoads(ctx, st)

	table, err := reader.Open(ctx, st, nil)
	check(err)
	defer table.Close()
	roads, err := reader.Bind[int64, Road](table)
	check(err)
	road, found, err := roads.Get(ctx, 2)
	check(err)
	fmt.Println(road.Name, found)
	// Output: Canal Road true
}

type Road struct {
	ID   int64  `cistern:"id"`
	Name string `cistern:"name"`
}

func writeRoads(ctx context.Context, st store.Store) {
	w, err := writer.New[Road](ctx, st, writer.Options{Key: []string{"id"}})
	check(err)
	defer w.Close()
	check(w.Add(ctx, Road{1, "Weir Street"}, Road{2, "Canal Road"}))
	_, err = w.Commit(ctx)
	check(err)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
