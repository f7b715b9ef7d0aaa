package config

import (
	"errors"

	"github.com/upi-azure/upi/internal/problem"
)

// The two files that Load reads.
const (
	InstallConfigFile = "install-config.yaml"
	SettingsFile      = "upi.yaml"
)

// Overrides are the command line's say. Each wins over both files.
type Overrides struct {
	Private        bool   // publish: Internal
	InfraID        string // --infra-id
	ResourceGroup  string // --resource-group
	VHD            string // --vhd-url: a URL, or a path from the working directory
	SkipPullSecret bool   // a missing pull secret is no error; see Cluster.HasPullSecret
}

// Files is the content of both files.
type Files struct {
	Dir           string // what the paths in upi.yaml are relative to
	InstallConfig []byte
	Settings      []byte // upi.yaml, which may be empty
}

// ReadFiles reads both files of a directory. Only upi.yaml may be missing.
func ReadFiles(dir string) (Files, problem.List) { return Files{Dir: dir}, nil }

// Load reads and parses a directory's files. The Cluster is nil exactly if the list has errors.
func Load(dir string, o Overrides) (*Cluster, problem.List) {
	files, problems := ReadFiles(dir)
	if problems.HasErrors() {
		return nil, problems
	}
	return Parse(files, o)
}

// Parse is Load for files that are in memory.
func Parse(files Files, o Overrides) (*Cluster, problem.List) {
	return nil, problem.List{problem.New(problem.At(InstallConfigFile), "the reader is not built yet", "")}
}

// ForInstaller is the install config to hand to openshift-install. It holds the pull secret.
func (c *Cluster) ForInstaller() []byte { return nil }

// Fingerprint maps each field that ends up in the Ignition files to a digest of its value.
type Fingerprint map[string]string

// Fingerprint digests what the Ignition files are made from.
func (c *Cluster) Fingerprint() Fingerprint { return nil }

// Changed lists the fields that differ between two fingerprints, sorted.
func (f Fingerprint) Changed(other Fingerprint) []string { return nil }

// CheckNames holds every name that the configuration will use to Azure's rules.
func (c *Cluster) CheckNames() problem.List { return nil }

// HasPullSecret is false only after Overrides.SkipPullSecret let a missing one through.
func (c *Cluster) HasPullSecret() bool { return false }

// InfraIDBase is the part of an infra ID that the installer takes from the cluster's name. It adds "-" and 5 random characters.
func InfraIDBase(name string) string { return name }

// PlaceholderInfraID stands for the infra ID before prepare, and is as long as the real one will be.
func PlaceholderInfraID(name string) string { return InfraIDBase(name) + "-xxxxx" }

// CheckInfraID says why a chosen infra ID cannot be used.
func CheckInfraID(id string) error { return errors.New("the reader is not built yet") }
