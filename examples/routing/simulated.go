package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/store/s3store"
)

const simulatedDelay = 20 * time.Millisecond

// simulateS3 serves a bucket from memory, on loopback, about as slowly as S3 answers.
func simulateS3() (tables router.Tables, stop func()) {
	fake := gofakes3.New(s3mem.New(), gofakes3.WithAutoBucket(true)).Server()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(simulatedDelay)
		fake.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // it would complain of each cancelled request
	server.Start()
	client := s3.New(s3.Options{
		BaseEndpoint: &server.URL, UsePathStyle: true, Region: "us-east-1", Credentials: aws.AnonymousCredentials{},
	})
	return router.Tables{Nodes: s3store.New(client, "maps", "nodes"), Edges: s3store.New(client, "maps", "edges")}, server.Close
}
