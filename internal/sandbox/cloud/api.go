package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Cloud is one simulated Azure. All its methods are safe for concurrent use.
type Cloud struct{ clock Clock }

// New returns an empty subscription in which the principal is an Owner. Close it after use.
func New(o Options) *Cloud { return &Cloud{Clock{time.Now(), o.Speed}} }

// ServeHTTP answers sign-in, Resource Manager and blob requests, by path alone.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {}

// Close stops every operation and guest, and waits for them.
func (c *Cloud) Close() {}

// Clock returns the simulated clock.
func (c *Cloud) Clock() Clock { return c.clock }

// BaseURL returns Options.BaseURL.
func (c *Cloud) BaseURL() string { return "" }

// OwnerToken returns a bearer token for Resource Manager and blobs that belongs to another
// principal, who may do everything, whatever SetRoles says, and meets no flaky fault.
func (c *Cloud) OwnerToken() string { return "" }

// Assertion returns a federated client assertion that the token endpoint accepts until expiry.
// It accepts any other JWT with an exp claim in the future too.
func Assertion(expiry time.Time) string { return "" }

// Error is a refusal by Azure. Every error of the admin calls is one.
type Error struct {
	Status        int
	Code, Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d %s: %s", e.Status, e.Code, e.Message) }

// The admin calls below skip sign-in, roles, locks, policy, latency, faults and the request
// record, and finish at once. The providers' validation and defaults apply. IDs ignore case.

// Get returns a copy of a resource as GET gives it. Parts of a resource (a subnet, a rule, a
// pool, a frontend, a NIC's IP configuration) can be read by their own IDs.
func (c *Cloud) Get(id string) (Doc, bool) { return nil, false }

// List returns the resources of a full type, such as "Microsoft.Network/privateDnsZones/virtualNetworkLinks",
// at or under scope, sorted by ID. An empty scope is the tenant; an empty type is every type.
// Groups are "Microsoft.Resources/resourceGroups".
func (c *Cloud) List(scope, resourceType string) []Doc { return nil }

// Put creates or replaces a resource and returns it. A group may be in any subscription.
// A VM made this way has Succeeded at once; the Guest boots it if it has custom data.
func (c *Cloud) Put(id string, body Doc) (Doc, error) { return nil, nil }

// Update reads a resource, lets change edit it and writes it back, all in one step.
// change must not call the Cloud.
func (c *Cloud) Update(id string, change func(Doc)) (Doc, error) { return nil, nil }

// Delete removes a resource, or a group with its members. A missing one is no error.
func (c *Cloud) Delete(id string) error { return nil }

// Changed returns a channel that is closed at the next change to any resource or blob.
func (c *Cloud) Changed() <-chan struct{} { return nil }

// Resources returns every resource as GET gives it, sorted by ID: groups, subnets, containers,
// record sets and role assignments included.
func (c *Cloud) Resources() []Doc { return nil }

// BlobName places a blob.
type BlobName struct {
	Account   string `json:"account"`
	Container string `json:"container"`
	Name      string `json:"name"`
}

// Blobs returns the names of all blobs in the tenant, sorted.
func (c *Cloud) Blobs() []BlobName { return nil }

// GetBlob returns a blob's content.
func (c *Cloud) GetBlob(name BlobName) ([]byte, bool) { return nil, false }

// PutBlob writes a block blob into an existing container.
func (c *Cloud) PutBlob(name BlobName, content []byte) error { return nil }

// PutVHD writes a page blob holding an empty fixed VHD into an existing container, and returns its URL.
func (c *Cloud) PutVHD(name BlobName) (string, error) { return "", nil }

// VHDURL returns the URL of a public RHCOS-like image. Any file name ending in .vhd is served.
func (c *Cloud) VHDURL(file string) string { return "" }

// VHDFooter returns the 512 bytes that end a fixed VHD of the given virtual size.
func VHDFooter(size int64) []byte { return nil }

// Fetched is the answer to a VM's request for a blob.
type Fetched struct {
	Status  int    // 0 if the URL is not one of this cloud's blob endpoints
	Code    string // the blob service's error code
	Body    []byte
	Private bool // it went through a private or service endpoint, and so needs no egress
}

// FetchBlob GETs a URL as a VM in the subnet would: SAS, firewall and private endpoints
// apply. Whether the VM has egress is the caller's to judge.
func (c *Cloud) FetchBlob(url, subnetID string) Fetched { return Fetched{} }

// Guest is what runs inside VMs. Its methods may call the Cloud.
type Guest interface {
	// Boot runs in its own goroutine from the moment a VM is accepted, and may go on
	// until ctx ends, which it does when the VM's deletion starts or the cloud closes.
	Boot(ctx context.Context, m *Machine)
	// Deleted is called once the VM is gone and its Boot has returned.
	Deleted(m *Machine)
}

// SetGuest names the Guest of the VMs made from now on. Without one, every VM reports ready.
func (c *Cloud) SetGuest(g Guest) {}

// Machine is a Guest's handle on one VM.
type Machine struct {
	ID         string
	VM         Doc    // the VM when it was accepted
	CustomData []byte // decoded
}

// Ready reports the guest ready. The create then succeeds, though no sooner than 45 simulated
// seconds after its request. Without it, it fails with OSProvisioningTimedOut after 40 simulated
// minutes (at Speed 0, four real seconds in which nothing changed). A VM that has Failed stays so,
// but its Boot goes on and its instance view shows the agent.
func (m *Machine) Ready() {}

// Log appends a line to the serial log.
func (m *Machine) Log(line string) {}

// SetDeleteTime replaces the 30 simulated seconds that deleting this VM takes. Bootstrap takes 45.
func (m *Machine) SetDeleteTime(d time.Duration) {}

// Request is one line of the request record.
type Request struct {
	Start  float64         `json:"start"` // simulated seconds
	End    float64         `json:"end"`
	Method string          `json:"method"`
	URL    string          `json:"url"` // without signatures
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body,omitempty"` // of a Resource Manager write
}

// Requests returns the finished requests, in order of their end.
func (c *Cloud) Requests() []Request { return nil }

// SetRoles replaces what the principal holds, Owner of "/" at first. These grants work at once
// and are not resources. Role assignments made for PrincipalID add to them.
func (c *Cloud) SetRoles(grants ...Grant) {}

// SetQuota sets a limit in every region: "cores", a family such as "standardDSv3Family",
// "virtualMachines", "PremiumDiskCount", "PublicIPAddresses" and so on.
func (c *Cloud) SetQuota(name string, limit int) {}

// RestrictSize bars a VM size in some zones of a region or, with none, in all of it. The SKU list shows it.
func (c *Cloud) RestrictSize(size, region string, zones ...string) {}

// SetCapacity says whether a zone ("" for VMs without one) has room for a size. Where it has none,
// a create is accepted and then fails; the SKU list does not show it.
func (c *Cloud) SetCapacity(size, zone string, available bool) {}

// Lock levels.
const (
	CanNotDelete = "CanNotDelete"
	ReadOnly     = "ReadOnly"
)

// Lock puts a lock on an existing scope and returns the lock's ID, for Delete.
func (c *Cloud) Lock(scope, level string) (string, error) { return "", nil }

// Policy is a policy assignment. Set one rule in it.
type Policy struct {
	Name  string // shown in denials; a default describes the rule
	Scope string // empty for the whole tenant

	RequireTag    string // deny groups and taggable resources without this tag
	DenyType      string // deny a full resource type
	DenyPublicIP  bool
	DenySharedKey bool // deny accounts unless allowSharedKeyAccess is false

	AddTags          map[string]string // modify: add these where missing
	InheritTags      []string          // modify: copy these from the group; "*" copies all
	DisableSharedKey bool              // modify: set allowSharedKeyAccess to false
}

// SetPolicies replaces the policy assignments, those of Conditions included.
func (c *Cloud) SetPolicies(policies ...Policy) {}

// AddPolicy adds a policy assignment.
func (c *Cloud) AddPolicy(p Policy) {}

// SetRegistered registers or unregisters a provider, such as "Microsoft.Compute", or the
// feature "Microsoft.Compute/EncryptionAtHost". All are registered at first.
func (c *Cloud) SetRegistered(name string, registered bool) {}

// SetTerms accepts or withdraws the terms of a paid marketplace image. None is accepted at first.
func (c *Cloud) SetTerms(publisher, offer, plan string, accepted bool) {}

// TakeName gives a storage account name or a public IP's DNS label to someone outside the tenant.
func (c *Cloud) TakeName(name string) {}

// Moment says when a Fault strikes.
type Moment int

// The moments of a Fault.
const (
	BeforeWrite Moment = iota // the request is refused and changes nothing
	AfterWrite                // the request takes effect, and the reply is the error
	InOperation               // the request is accepted and its operation fails; a PUT leaves the resource Failed
)

// Fault is an error that Resource Manager or the blob service gives to matching requests.
type Fault struct {
	Method        string // empty for any
	Path          string // a part of the URL's path, in any case; end it with $ to match the path's end
	When          Moment
	Status        int
	Code, Message string
	RetryAfter    time.Duration // simulated
	Times         int           // 0 means once, a negative number for ever
}

// Inject adds a fault, and returns a function that withdraws it.
func (c *Cloud) Inject(f Fault) (withdraw func()) { return func() {} }
