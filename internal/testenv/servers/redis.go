package servers

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"strconv"
	"strings"

	"github.com/redis/rueidis"
)

const clusterSlots = 16384

// Redis is a running server that keeps nothing on disk.
type Redis struct {
	Addr string // host:port
	// TLSPort is open only in a cluster that was started with TLS.
	TLSPort string

	password, port, busPort string
	args                    []string
	process                 *process
}

// StartRedis runs the redis-server on PATH, with a password unless it is "", and any more arguments, such as
// "--maxmemory", "8mb". The context bounds only the start.
func StartRedis(ctx context.Context, password string, args ...string) (*Redis, error) {
	return startRedis(ctx, password, false, args)
}

func startRedis(ctx context.Context, password string, withTLS bool, args []string) (*Redis, error) {
	r := &Redis{password: password, args: args}
	err := onFreePorts(3, func(ports []string) error {
		r.Addr = loopback + ":" + ports[0]
		r.port = ports[0]
		r.busPort = ports[1]
		if withTLS {
			r.TLSPort = ports[2]
		}
		return r.Restart(ctx)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Restart runs a stopped server again at the same address, empty.
func (r *Redis) Restart(ctx context.Context) (err error) {
	cmd := exec.Command("redis-server", append([]string{
		"--bind", loopback, "--port", r.port, "--cluster-port", r.busPort,
		"--save", "", "--appendonly", "no", "--requirepass", r.password,
	}, r.args...)...)
	if r.TLSPort != "" {
		cmd.Args = append(cmd.Args, "--tls-port", r.TLSPort)
	}
	started, err := launch(ctx, cmd, func(ctx context.Context, pid int) error {
		return r.expect(ctx, fmt.Sprintf("process_id:%d\r", pid), "INFO", "server")
	})
	if err == nil {
		r.process = started
	}
	return err
}

// URL returns a redis:// URL, with the password.
func (r *Redis) URL() string {
	u := url.URL{Scheme: "redis", Host: r.Addr}
	if r.password != "" {
		u.User = url.UserPassword("", r.password)
	}
	return u.String()
}

// Do runs one command on a connection of its own. The reply is a string, an int64, a []any, a map or nil.
func (r *Redis) Do(ctx context.Context, command ...string) (any, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{r.Addr}, Password: r.password,
		ForceSingleClient: true, PipelineMultiplex: -1, DisableCache: true, DisableRetry: true,
	})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	reply, err := client.Do(ctx, client.B().Arbitrary(command...).Build()).ToAny()
	if rueidis.IsRedisNil(err) {
		err = nil
	}
	return reply, err
}

func (r *Redis) expect(ctx context.Context, want string, command ...string) error {
	reply, err := r.Do(ctx, command...)
	if err == nil && !strings.Contains(fmt.Sprint(reply), want) {
		err = fmt.Errorf("%s answered %v, without %q", command, reply, want)
	}
	return err
}

// Pause freezes the server: it accepts connections, and answers nothing until Resume.
func (r *Redis) Pause() error { return r.process.signal("STOP") }

// Resume undoes Pause.
func (r *Redis) Resume() error { return r.process.signal("CONT") }

// Stop kills the server.
func (r *Redis) Stop() { r.process.stop() }

// RedisCluster is primaries with equal shares of the slots. Each serves its share while others are down.
type RedisCluster []*Redis

// StartRedisCluster runs a cluster of three nodes.
func StartRedisCluster(ctx context.Context, password string) (RedisCluster, error) {
	return startRedisCluster(ctx, password, nil)
}

// StartTLSRedisCluster runs a cluster whose nodes also serve TLS, with a certificate, its key and its root in PEM files.
func StartTLSRedisCluster(ctx context.Context, certFile, keyFile, rootFile string) (RedisCluster, error) {
	return startRedisCluster(ctx, "", []string{
		"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-ca-cert-file", rootFile, "--tls-auth-clients", "no",
	})
}

func startRedisCluster(ctx context.Context, password string, tlsArgs []string) (RedisCluster, error) {
	var cluster RedisCluster
	err := cluster.form(ctx, password, 3, tlsArgs)
	if err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}

func (c *RedisCluster) form(ctx context.Context, password string, size int, tlsArgs []string) error {
	args := append([]string{"--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"}, tlsArgs...)
	for i := range size {
		node, err := startRedis(ctx, password, tlsArgs != nil, args)
		if err != nil {
			return err
		}
		commands := [][]string{
			{"CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i + 1)},
			{"CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i * clusterSlots / size), strconv.Itoa((i+1)*clusterSlots/size - 1)},
		}
		for _, other := range *c {
			commands = append(commands, []string{"CLUSTER", "MEET", loopback, other.port, other.busPort})
		}
		*c = append(*c, node)
		for _, command := range commands {
			if err := node.expect(ctx, "OK", command...); err != nil {
				return err
			}
		}
	}
	whole := fmt.Sprintf("cluster_state:ok\r\ncluster_slots_assigned:%d\r", clusterSlots)
	for _, node := range *c {
		if err := poll(ctx, func(ctx context.Context) error { return node.expect(ctx, whole, "CLUSTER", "INFO") }); err != nil {
			return err
		}
	}
	return nil
}

// URL returns the URL of the first node, from which a client learns of the others.
func (c RedisCluster) URL() string { return c[0].URL() }

// Stop kills every node.
func (c RedisCluster) Stop() {
	for _, node := range c {
		node.Stop()
	}
}
