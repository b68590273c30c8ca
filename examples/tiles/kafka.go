package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	brokerJar = "bin/kafka/broker.jar"
	// maxMessage leaves room for the framing, within what a Kafka with the default settings takes.
	maxMessage = 990_000
)

// startBroker starts a throwaway Kafka on this machine. It ends, at the latest, when this process does.
func startBroker() (address string, stop func() error, err error) {
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", brokerJar)
	java.Stderr = os.Stderr
	in, err := java.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	out, err := java.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := java.Start(); err != nil {
		return "", nil, err
	}
	stop = func() error { return errors.Join(in.Close(), java.Wait()) }
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return "", nil, fmt.Errorf("the broker that `make kafka` builds did not start: %w", errors.Join(stop(), err))
	}
	return strings.TrimSpace(line), stop, nil
}

// messagesOf keys each activity by its id, so that its repeats keep their order.
func messagesOf(activities []activity) ([]*kgo.Record, error) {
	messages := make([]*kgo.Record, len(activities))
	for i, a := range activities {
		value, err := json.Marshal(a)
		if err != nil {
			return nil, err
		}
		if size := len(a.ID) + len(value); size > maxMessage {
			return nil, fmt.Errorf("the %d points of activity %.80q take %d bytes, and a message holds %d: give each trip its own id",
				len(a.Points), a.ID, size, maxMessage)
		}
		messages[i] = &kgo.Record{Key: []byte(a.ID), Value: value}
	}
	return messages, nil
}

// publish sends messages, if there are any, once it knows that Kafka answers.
func publish(ctx context.Context, brokers, topic string, messages []*kgo.Record) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...), kgo.DefaultProduceTopic(topic),
		kgo.AllowAutoTopicCreation(), kgo.RecordDeliveryTimeout(time.Minute))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Ping(ctx); err != nil {
		return err
	}
	return client.ProduceSync(ctx, messages...).FirstErr()
}
