package ui_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

const patience = 30 * time.Second

var stopChromium = func() {}

// chromium serves every test, each in a tab of its own.
var chromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // its sandbox does not start as root
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	stopChromium = func() {
		_ = chromedp.Cancel(browser) // stop kills it anyway
		stop()
	}
	return browser, chromedp.Do(browser)
})

func TestMain(m *testing.M) {
	defer func() { stopChromium() }()
	m.Run()
}

// tab is used as a person would: by what it shows, with real clicks and keys.
type tab struct {
	t   *testing.T
	ctx context.Context
	// expected has words of the failed requests that the test provokes. Any other message in the console fails it.
	expected []string
}

func openTab(t *testing.T, url string, expected ...string) *tab {
	t.Helper()
	testenv.Need(t, "chromium")
	browser, err := chromium()
	require.NoError(t, err)
	ctx, closeTab := chromedp.NewContext(browser)
	require.NoError(t, chromedp.Do(ctx))
	b, messages := &tab{t, ctx, expected}, chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && !b.expects(message) {
				assert.Fail(t, "the console has a message", "%v at %s", message, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		watching.Wait()
	})
	b.do(chromedp.Navigate(url))
	return b
}

func (b *tab) expects(message chromedp.ConsoleMessage) bool {
	for _, words := range b.expected {
		if message.Source == "network" && strings.Contains(message.Text, words) {
			return true
		}
	}
	return false
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// await returns the first value of an expression that is not false, null or empty.
func await[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	value, err := chromedp.Run(b.ctx, chromedp.Poll[T](expression, chromedp.WithPollingInterval(10*time.Millisecond), chromedp.WithPollingTimeout(patience)))
	if err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		require.NoError(b.t, err, "%s, on a page that shows:\n%s", expression, shown)
	}
	return value
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		await[bool](b, `document.body.innerText.includes(%q)`, text)
	}
}

// click presses the first control, of any open dialog, whose text starts with some words.
func (b *tab) click(words string) {
	b.t.Helper()
	at := await[[2]float64](b, `(() => {
		const controls = (document.querySelector("dialog") ?? document).querySelectorAll("a, button:enabled, label");
		const control = [...controls].find((each) => each.checkVisibility() && each.innerText.startsWith(%q));
		if (!control || document.querySelector(".loading")) return false;
		control.scrollIntoView({block: "nearest"});
		const box = control.getBoundingClientRect();
		const at = [box.left + 8, box.top + 8];
		return control.contains(document.elementFromPoint(...at)) && at;
	})()`, words)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// front brings the tab before the others, which a browser then slows down.
func (b *tab) front() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{})
	require.NoError(b.t, err)
}

// confirm presses a dialog's button, and waits for it to close.
func (b *tab) confirm(words string) {
	b.t.Helper()
	b.click(words)
	b.awaitNoDialog()
}

func (b *tab) awaitNoDialog() {
	b.t.Helper()
	await[bool](b, `!document.querySelector("dialog")`)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) awaitFocus(selector string) {
	b.t.Helper()
	await[bool](b, `document.activeElement.matches(%q)`, selector)
}

func (b *tab) signIn(field, token string) {
	b.t.Helper()
	b.click("Tokens")
	b.click(field)
	b.press(token)
	b.confirm("Save")
}
