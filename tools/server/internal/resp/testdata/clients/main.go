package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Args[1], Password: os.Args[2]})
	fmt.Println(must(client.Get(ctx, "items:2").Result()))
	fmt.Println(errors.Is(client.Get(ctx, "items:1").Err(), redis.Nil))
	values := must(client.MGet(ctx, "items:1", "items:4").Result())
	fmt.Println(values[0] == nil, values[1])
	fmt.Println(must(client.Exists(ctx, "items:1", "items:2").Result()))
	fmt.Println(must(client.HGet(ctx, "items:2", "text").Result()))
	fmt.Println(must(client.HMGet(ctx, "items:2", "text", "id").Result())[1])
	fmt.Println(must(client.HGetAll(ctx, "items:4").Result())["text"])

	replies := must(client.Pipelined(ctx, func(pipeline redis.Pipeliner) error {
		for i := range 1000 {
			pipeline.Get(ctx, fmt.Sprint("items:", 2*i))
		}
		return nil
	}))
	fmt.Println(replies[999].(*redis.StringCmd).Val())
	fmt.Println(client.Set(ctx, "items:2", "other", 0).Err())
}
