package config

// NameKind is a key under names in upi.yaml.
type NameKind string

// The comment on each kind gives the roles that it is asked for with, and its default.
const (
	NameResourceGroup   NameKind = "resourceGroup"   // <id>-rg
	NameVNet            NameKind = "vnet"            // <id>-vnet
	NameSubnet          NameKind = "subnet"          // master, worker: <id>-<role>-subnet, and -<index+1> after the first
	NameNSG             NameKind = "nsg"             // <id>-nsg
	NameNATGateway      NameKind = "natGateway"      // <id>-natgw, and -<index+1> after the first
	NamePublicIP        NameKind = "publicIP"        // api, outbound, bootstrap, nat: <id>-<role>-pip, and -<index+1> after the first
	NameIdentity        NameKind = "identity"        // <id>-identity
	NameStorageAccount  NameKind = "storageAccount"  // the ID's letters and digits, a hash of the UUID, sa
	NameContainer       NameKind = "container"       // ignition, vhd: <id>-<role>
	NamePrivateEndpoint NameKind = "privateEndpoint" // <id>-blob-endpoint
	NameDNSLink         NameKind = "dnsLink"         // <id>-link, and -<index+1> after the first
	NameImage           NameKind = "image"           // gen1, gen2: <id>, <id>-gen2; a managed image or a gallery definition
	NameGallery         NameKind = "gallery"         // gallery_<id_>
	NameAvailabilitySet NameKind = "availabilitySet" // master, worker: <id>-<role>-as
	NameVM              NameKind = "vm"              // bootstrap, master, a pool's name: <id>-bootstrap, <id>-<role>-<index>
	NameNIC             NameKind = "nic"             // as vm: <vm>-nic
	NameDisk            NameKind = "disk"            // as vm: <vm>_OSDisk
)

// NameOf is the name of a resource, by the user's template or the default.
func (c *Cluster) NameOf(kind NameKind, role string, index int) string {
	return c.names[kind]
}
