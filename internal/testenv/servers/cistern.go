package servers

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
)

// Cistern is a running `cistern serve`.
type Cistern struct {
	URL string
	// RESPAddr is the host and port for Redis clients, if it has one.
	RESPAddr string
	process  *process
}

// StartCistern runs the command line at an absolute path with exactly that environment, and returns once it is ready.
func StartCistern(ctx context.Context, program string, env []string, args ...string) (*Cistern, error) {
	return startCistern(ctx, program, env, false, args)
}

// StartCisternWithRESP is StartCistern for a server that answers Redis clients too.
func StartCisternWithRESP(ctx context.Context, program string, env []string, args ...string) (*Cistern, error) {
	return startCistern(ctx, program, env, true, args)
}

func startCistern(ctx context.Context, program string, env []string, withRESP bool, args []string) (*Cistern, error) {
	c := new(Cistern)
	return c, onFreePorts(2, func(ports []string) (err error) {
		address := loopback + ":" + ports[0]
		c.URL = "http://" + address
		cmd := exec.Command(program, append([]string{"serve", "--listen", address}, args...)...)
		if withRESP {
			c.RESPAddr = loopback + ":" + ports[1]
			cmd.Args = append(cmd.Args, "--resp", c.RESPAddr)
		}
		cmd.Env = append([]string{"AWS_EC2_METADATA_DISABLED=true"}, env...)
		c.process, err = launch(ctx, cmd, c.checkReady)
		return err
	})
}

func (c *Cistern) checkReady(ctx context.Context, _ int) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+"/readyz", nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return nil
}

// Stop kills the server, with no notice to its clients. It may be called again.
func (c *Cistern) Stop() { c.process.stop() }
