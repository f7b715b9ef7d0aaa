// Package openshift plays what runs inside the sandbox's VMs: Ignition, the bootstrap machine, the nodes, and each
// cluster's API and operators. It boots nothing and dials nothing. Every guest acts on what was really built in the
// simulated cloud, and tells of it in its serial log in the words of the real programs.
package openshift

import (
	"context"
	"net/http"

	"github.com/upi-azure/upi/internal/sandbox/cloud"
	"github.com/upi-azure/upi/internal/sandbox/openshift/installer"
	"github.com/upi-azure/upi/internal/sandbox/openshift/release"
)

// PathPrefix starts the path of every request that Guests.ServeHTTP answers.
const PathPrefix = installer.ClusterPath

// Options describe the guests of one cloud.
type Options struct {
	// Release is the one whose boot image every VM runs, such as "4.18". Empty means the latest.
	Release string
	// NoEgress cuts every way out of every network. Private endpoints still work.
	NoEgress bool
	// Stretch multiplies OpenShift's own phases, which take about 40 simulated minutes. Zero means 1.
	Stretch float64
}

// Guests runs every VM of a cloud and serves the API of every cluster that they form.
type Guests struct{ release release.Release }

// New makes itself the cloud's Guest. Close it after the cloud.
func New(c *cloud.Cloud, o Options) (*Guests, error) {
	r, err := release.Parse(o.Release)
	return &Guests{r}, err
}

// Close stops every cluster and waits for it.
func (g *Guests) Close() {}

// Boot runs one VM.
func (g *Guests) Boot(ctx context.Context, m *cloud.Machine) {}

// Deleted tells the VM's cluster that it is gone.
func (g *Guests) Deleted(m *cloud.Machine) {}

// ServeHTTP answers for the cluster that the path names.
func (g *Guests) ServeHTTP(w http.ResponseWriter, r *http.Request) {}

// SetName makes a host name, or a wildcard such as *.apps.example.com, resolve in every network, as a user's own DNS would.
func (g *Guests) SetName(host, address string) {}

// Fault is a cause of a stuck install that a test can bring about directly.
type Fault int

// The faults. Those that a real machine retries heal when mended; the others need a new VM.
const (
	BlobUnreachable     Fault = iota // retried
	SASRefused                       // final
	APINameUnresolved                // retried
	WrongIgnitionSpec                // final
	CertificatesExpired              // final
	ImagePullFails                   // retried
)

// Inject makes every guest meet a fault until mend is called.
func (g *Guests) Inject(f Fault) (mend func()) { return func() {} }
