package ui_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

var seeds = flag.Int("seeds", 2, "how many orders of two tabs and the command line to try")

const stepsOfASeed = 70

func TestTwoTabsAndTheCommandLineNeverLoseOrMisreportAChange(t *testing.T) {
	testenv.Need(t, "chromium")
	program := filepath.Join(t.TempDir(), "cistern")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-o", program, "../../../cistern").CombinedOutput()
	require.NoError(t, err, string(output))

	met := map[string]int{}
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			w := newWorld(t, seed, program, met)
			operators := []operator{&shell{world: w}, &shell{world: w}, w.openPage(), w.openPage()}
			for range stepsOfASeed {
				if turn := w.random.IntN(len(operators) + 1); turn < len(operators) {
					operators[turn].step()
				} else {
					w.runPipeline()
				}
				w.checkTable()
			}
		})
	}
	t.Log("results met:", met)
}

// An operator's step either looks at the table and settles on a change, or makes the one that was settled on.
type operator interface{ step() }

type world struct {
	t       *testing.T
	random  *rand.Rand
	dir     store.Dir
	url     string
	program string
	model   model
	writes  []stagedWrite
	// met counts each verb's results, to show what a run has covered.
	met map[string]int
}

func newWorld(t *testing.T, seed int, program string, met map[string]int) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), dir: tabletest.Dir(t), program: program, model: model{{}}, met: met}
	for range 2 {
		w.publishAtOnce(w.stage(schema.Rebuild))
	}
	w.stage(schema.Rebuild)
	w.url = serve(t, server.Config{Tables: named(w.dir)}).url
	return w
}

func (w *world) stage(operation schema.Operation) stagedWrite {
	write := stagedWrite{operation: operation, text: fmt.Sprint("write ", len(w.writes)), began: w.model.version()}
	options, rows := tabletest.ByID(), 4
	if operation == schema.Append {
		options, rows = tabletest.Appending(), 1
	}
	options.NoPublish = true
	write.id = tabletest.Write(w.t, w.dir, options, tabletest.Items(rows, write.text)...).WriteID
	w.writes = append(w.writes, write)
	return write
}

func (w *world) publishAtOnce(write stagedWrite) {
	c := change{verb: "publish", write: write, seen: w.model.version()}
	w.settle("pipeline", c, w.command(c))
}

// runPipeline does what goes on around the operators.
func (w *world) runPipeline() {
	switch w.random.IntN(8) {
	case 0, 1:
		w.stage(schema.Rebuild)
	case 2:
		w.stage(schema.Append)
	case 3:
		commit, err := admin.Compact(w.t.Context(), w.dir, &admin.CompactOptions{Full: true})
		require.NoError(w.t, err)
		if !commit.Unchanged {
			w.model = append(w.model, state{operation: schema.Compact, texts: w.model.now().texts, held: w.model.now().held})
		}
	case 4, 5: // it leaves the hold as it was, so that only the history shows the difference
		for range 2 {
			c := change{verb: map[bool]string{false: "hold", true: "release"}[w.model.now().held], seen: w.model.version()}
			w.settle("pipeline", c, w.command(c))
		}
	default:
		w.publishAtOnce(w.stage(schema.Append))
	}
}

// choose settles on a change that the History tab would offer now.
func (w *world) choose() change {
	const listed = 25
	c := change{seen: w.model.version()}
	waiting := slices.DeleteFunc(slices.Clone(w.writes), w.model.has)
	targets := w.model.rowChangesSince(max(c.seen-listed, 0))
	switch pick := w.random.IntN(8); {
	case pick < 4 && len(waiting) > 0 && !w.model.now().held:
		c.verb, c.write = "publish", waiting[max(len(waiting)-1-w.random.IntN(2), 0)]
	case pick%4 == 0 && len(targets) > 1:
		c.verb, c.to = "rollback", targets[1+w.random.IntN(len(targets)-1)]
		c.hold = w.model.now().held || w.random.IntN(3) == 0
	case w.model.now().held:
		c.verb = "release"
	default:
		c.verb = "hold"
	}
	return c
}

// settle requires what an operator was told to be what the model says, which then moves on.
func (w *world) settle(who string, c change, told report) {
	w.t.Helper()
	w.t.Logf("at version %d, %s: %+v: %+v", w.model.version(), who, c, told)
	want, next := w.model.judge(c)
	require.Equal(w.t, want, told)
	if want.result == landed {
		w.model = append(w.model, next)
	}
	w.met[fmt.Sprint(who, " ", c.verb, " ", told.result)]++
}

// checkTable compares the model with the table's real history and rows.
func (w *world) checkTable() {
	history, err := admin.History(w.t.Context(), w.dir)
	require.NoError(w.t, err)
	require.Len(w.t, history, w.model.version())
	for _, commit := range history {
		want := w.model[commit.Version]
		require.Equal(w.t, []any{want.operation, want.held}, []any{commit.Operation, commit.Held}, "version %d", commit.Version)
		require.Contains(w.t, []string{commit.WriteID, ""}, want.writeID)
	}
	var texts []string
	for _, item := range tabletest.ReadAll[tabletest.Item](w.t, w.dir, "") {
		texts = append(texts, item.Text)
	}
	require.Equal(w.t, w.model.now().texts, [4]string(texts))
}

// shell is an operator at the command line.
type shell struct {
	*world
	pending *change
}

func (s *shell) step() {
	if s.pending == nil {
		s.pending = new(s.choose())
		s.pending.discard = s.random.IntN(3) > 0
		return
	}
	s.settle("shell", *s.pending, s.command(*s.pending))
	if s.random.IntN(4) > 0 { // or else it is run again later
		s.pending = nil
	}
}

func (w *world) command(c change) report {
	seen := strconv.Itoa(c.seen)
	args := []string{c.verb, string(w.dir), "--json"}
	if c.seen > 0 {
		args = append(args, "--from", seen)
	}
	switch c.verb {
	case "publish":
		args = append(args, c.write.id, fmt.Sprint("--discard-newer=", c.discard))
	case "rollback":
		args = append(args, "--version", strconv.Itoa(c.to))
	}
	if c.hold {
		args = append(args, "--hold-from", seen)
	}
	var complaint strings.Builder
	cmd := exec.CommandContext(w.t.Context(), w.program, args...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if cmd.ProcessState.ExitCode() == 4 {
		return report{result: refused}
	}
	require.NoError(w.t, err, complaint.String())

	type commit struct{ Version int }
	var printed struct {
		commit
		Unchanged bool
		Current   *commit
		Dropped   []commit
	}
	require.NoError(w.t, json.Unmarshal(output, &printed))
	told := report{result: landed, version: printed.Version}
	if printed.Unchanged {
		told.result = unchanged
	}
	if printed.Current != nil {
		told.version = printed.Current.Version
	}
	for _, dropped := range printed.Dropped {
		told.dropped = append(told.dropped, dropped.Version)
	}
	return told
}

// pageUser is an operator at the History tab, whose pending change is an open dialog.
type pageUser struct {
	*world
	tab     *tab
	pending *change
}

func (w *world) openPage() *pageUser {
	b := openTab(w.t, w.url+"/#/items/history", "status of 409")
	b.signIn("Admin token", adminToken)
	return &pageUser{world: w, tab: b}
}

func (p *pageUser) step() {
	p.tab.front()
	if p.pending == nil {
		p.openDialog()
	} else {
		p.confirm()
	}
}

func (p *pageUser) openDialog() {
	b, c := p.tab, p.choose()
	b.press("r")
	b.sees(fmt.Sprintf("Versions 1 to %d are", c.seen))
	// The lists are drawn again as they load, so a click may fall between two drawings.
	labels := map[string]string{"publish": "Publish " + c.write.id, "rollback": fmt.Sprint("Restore version ", c.to), "hold": "Hold…", "release": "Release…"}
	await[bool](b, `(() => {
		const opener = [...document.querySelectorAll("button")].find((each) => (each.ariaLabel ?? each.innerText) === %q);
		opener?.click();
		return opener !== undefined;
	})()`, labels[c.verb])
	if c.hold && !p.model.now().held {
		b.click("Also hold")
	}
	p.pending = &c
}

var (
	toldVersion    = regexp.MustCompile(`(?:serves version|Published as version|from version|^Version) (\d+)`)
	droppedVersion = regexp.MustCompile(`(?m)^version (\d+), `)
)

func (p *pageUser) confirm() {
	b, c := p.tab, *p.pending
	b.click(map[string]string{"publish": "Publish", "rollback": "Roll back", "hold": "Hold", "release": "Release"}[c.verb])
	text := await[string](b, `(document.querySelector(".toast > div") ?? document.querySelector("dialog .problem:has(.notice)"))?.innerText`)
	listed := numbersIn(text, droppedVersion)
	if !strings.HasPrefix(text, "Nothing was changed") {
		told := report{result: landed, version: slices.Max(numbersIn(text, toldVersion)), dropped: listed}
		if strings.HasPrefix(text, "Nothing changed") {
			told.result = unchanged
		}
		p.settle("page", c, told)
		if c.verb == "rollback" {
			require.Equal(p.t, c.hold || p.model[p.model.version()-1].held, strings.Contains(text, "The table is held"), text)
		}
		b.awaitNoDialog()
		b.click("Dismiss")
		p.pending = nil
		return
	}
	p.settle("page", c, report{result: refused})
	if strings.Contains(text, "Discard newer rows") {
		require.Equal(p.t, p.model.rowChangesSince(c.write.began), listed, "what the waiver would drop")
		b.click("Discard newer rows")
		p.pending.seen, p.pending.discard = p.model.version(), true
		return
	}
	b.press(kb.Escape)
	b.awaitNoDialog()
	p.pending = nil
}

func numbersIn(text string, pattern *regexp.Regexp) (numbers []int) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[1]) // it is all digits
		numbers = append(numbers, number)
	}
	return numbers
}
