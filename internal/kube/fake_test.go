package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/problem"
)

const (
	bootstrapPath = "/api/v1/namespaces/kube-system/configmaps/bootstrap"
	endpointsPath = "/api/v1/namespaces/openshift-etcd/configmaps/etcd-endpoints"
	etcdPath      = "/apis/operator.openshift.io/v1/etcds/cluster"
	versionPath   = "/apis/config.openshift.io/v1/clusterversions/version"
	operatorsPath = "/apis/config.openshift.io/v1/clusteroperators/"
	nodesPath     = "/api/v1/nodes/"
	csrsPath      = "/apis/certificates.k8s.io/v1/certificatesigningrequests/"
)

// journal keeps a client's events.
type journal struct {
	mu  sync.Mutex
	log []event.Event
}

func (j *journal) add(e event.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log = append(j.log, e)
}

// said returns the progress of a subject. Warnings have none.
func (j *journal) said(subject string) (messages []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.log {
		if e.Type == event.TypeProgress && e.Subject == subject && !e.Verbose {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

// fake is an API server that holds objects by their path.
type fake struct {
	*Client
	journal
	start time.Time

	lock     sync.Mutex
	objects  map[string]map[string]any
	requests map[string]int
	// fault, if it returns a status or an error, takes the place of the answer.
	fault func(*http.Request) (int, error)
}

func newFake(private bool) *fake {
	f := &fake{start: time.Now(), objects: map[string]map[string]any{}, requests: map[string]int{}}
	ca := newCA("root")
	f.Client = must(New(kubeconfigFor("https://api.demo.example.com:6443", ca, ca.issue(24*time.Hour, "system:admin").user()),
		Options{Private: private, Events: f.add, WrapTransport: func(http.RoundTripper) http.RoundTripper { return f }}))
	return f
}

// parse makes an object of the fields of a JSON object.
func parse(name, fields string) (object map[string]any) {
	text := fmt.Sprintf(`{"apiVersion":"v1","kind":"Object","metadata":{"name":%q,"creationTimestamp":%q},%s}`, name, time.Now().Format(time.RFC3339), fields)
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		panic(err)
	}
	return object
}

func (f *fake) put(at, fields string) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.objects[at] = parse(path.Base(at), fields)
}

func (f *fake) putAfter(d time.Duration, at, fields string) {
	time.AfterFunc(d, func() { f.put(at, fields) })
}

// status makes a status of conditions written as Type=Status or Type=Status=Message.
func status(all ...string) string {
	return `"status":{"conditions":[` + strings.Join(each(all, func(c string) string {
		parts := strings.Split(c+"=", "=")
		return fmt.Sprintf(`{"type":%q,"status":%q,"message":%q,"lastTransitionTime":"1999-01-01T00:00:00Z"}`, parts[0], parts[1], parts[2])
	}), ",") + "]}"
}

func spec(r CSR) string {
	return `"spec":` + string(must(json.Marshal(map[string]any{
		"signerName": r.Signer, "username": r.Username, "groups": r.Groups, "usages": r.Usages, "request": r.Request,
	})))
}

func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	if f.fault != nil {
		if code, err := f.fault(r); err != nil {
			return nil, err
		} else if code != 0 {
			w.WriteHeader(code)
			return w.Result(), nil
		}
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	f.requests[r.Method+" "+path.Base(r.URL.Path)]++
	object := f.answer(r)
	if object == nil {
		w.WriteHeader(http.StatusNotFound)
		return w.Result(), nil
	}
	err := json.NewEncoder(w).Encode(object)
	return w.Result(), err
}

func (f *fake) answer(r *http.Request) map[string]any {
	if at, approval := strings.CutSuffix(r.URL.Path, "/approval"); approval {
		f.objects[at]["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Approved"}}, "certificate": "eA=="}
		return f.objects[at]
	}
	var items []any
	for _, at := range slices.Sorted(maps.Keys(f.objects)) {
		if path.Dir(at) == r.URL.Path {
			items = append(items, f.objects[at])
		}
	}
	if items != nil {
		return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
	}
	return f.objects[r.URL.Path]
}

// took checks the simulated time since the fake was made, to within one poll and one request.
func (f *fake) took(t *testing.T, want time.Duration) {
	t.Helper()
	if got := time.Since(f.start); got < want || got > want+defaultPoll+requestTimeout {
		t.Errorf("took %v, want %v", got, want)
	}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, class problem.Class, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q", words)
	}
	if got, problems := problem.From(err); got != class || problems[0].Remedy == "" {
		t.Errorf("want class %d and a remedy, got %d: %v", class, got, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("want %q in: %v", word, err)
		}
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		t.Errorf("got  %s\nwant %s", g, w)
	}
}
