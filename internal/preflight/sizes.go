package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upi-azure/upi/internal/blueprint"
	"github.com/upi-azure/upi/internal/config"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/survey"
)

// The installer refuses these families.
var unsupportedFamilies = []string{"standardnvsv4family", "standardeibdsv5family", "standardeibsv5family"}

// machinesToMake has one pool for each VM that is still to be made, by upi or by the cluster.
func (s *subject) machinesToMake() (pools []config.Pool) {
	for _, m := range s.Machines {
		if s.makes(m.VM) {
			pools = append(pools, m.Pool)
		}
	}
	if s.Cluster.MachineSets && !s.Facts.Bootstrapped {
		for _, pool := range s.Cluster.Compute {
			pools = append(pools, slices.Repeat([]config.Pool{pool}, pool.Replicas)...)
		}
	}
	return pools
}

func (s *subject) poolsToMake() []config.Pool {
	return slices.CompactFunc(s.machinesToMake(), func(a, b config.Pool) bool { return a.Field == b.Field && a.Size == b.Size })
}

func (s *subject) checkSizes(context.Context) (problem.List, error) {
	var f findings
	pools := s.poolsToMake()
	switch {
	case len(pools) == 0:
		return nil, nil
	case s.SizesErr != nil:
		f.warn(problem.At("check sizes"), "grant Microsoft.Compute/skus/read on the subscription, or set each pool's zones and vmNetworkingType",
			"this could not be checked, since the sizes cannot be listed: machines go to the zones that the installer found, and get accelerated networking only if asked")
		return f.List, nil
	case len(s.Facts.Sizes) == 0:
		f.fail(s.Cluster.Place("platform.azure.region"), "choose one from: az account list-locations --output table", "this subscription has no VM sizes in the region %s", s.Cluster.Region)
		return f.List, nil
	}
	for _, pool := range pools {
		at := s.Cluster.Place(pool.Field + ".platform.azure.type")
		size, offered := s.Facts.Sizes.Of(pool.Size)
		faults := []string{"is not offered in " + s.Cluster.Region}
		if offered {
			faults = faultsOf(s.Survey, size, pool)
		}
		for _, fault := range faults {
			f.fail(at, SuggestSizes(s.Survey, pool), "%s %s", pool.Size, fault)
		}
	}
	return f.List, nil
}

func minimum(c *config.Cluster, pool config.Pool) (vCPUs int, memoryGB float64) {
	if pool.Field == c.ControlPlane.Field {
		return 4, 16
	}
	return 2, 8
}

// faultsOf says each way in which a size cannot serve a pool.
func faultsOf(s *survey.Survey, size blueprint.Size, pool config.Pool) (faults []string) {
	c := s.Cluster
	fault := func(found bool, format string, args ...any) {
		if found {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	vCPUs, memory := minimum(c, pool)
	fault(size.Restricted, "is not available to this subscription in %s", c.Region)
	for _, zone := range pool.Zones {
		fault(!size.Restricted && !slices.Contains(size.Zones, zone), "is not available in zone %s of %s (its zones: %s)", zone, c.Region, cmp.Or(strings.Join(size.Zones, ", "), "none"))
		fault(pool.UltraSSD && slices.Contains(size.Zones, zone) && !slices.Contains(size.ZonesFor(pool), zone), "has no ultra disks in zone %s", zone)
	}
	fault(size.UsableVCPUs < vCPUs || size.MemoryGB < memory, "has %d vCPUs and %g GB, under OpenShift's minimum of %d and %g", size.UsableVCPUs, size.MemoryGB, vCPUs, memory)
	fault(slices.Contains(unsupportedFamilies, strings.ToLower(size.Family)), "is of a family that OpenShift does not support")
	fault(size.Architecture != c.Architecture, "is %s, and the cluster %s", size.Architecture, c.Architecture)
	fault(strings.HasPrefix(pool.DiskType, "Premium") && !size.Premium, "cannot take the disk type %s", pool.DiskType)
	fault(pool.Networking == "Accelerated" && !size.Accelerated, "has no accelerated networking")
	fault(pool.EncryptionAtHost && !size.EncryptionAtHost, "has no encryption at host")
	fault(pool.UltraSSD && !size.Ultra, "has no ultra disks in %s", c.Region)
	fault(pool.SecurityType == "TrustedLaunch" && !size.TrustedLaunch, "does not support Trusted Launch")
	fault(pool.SecurityType == "ConfidentialVM" && !size.Confidential, "is not a confidential size")
	fault(pool.SecurityType != "ConfidentialVM" && size.Confidential, "needs settings.securityType: ConfidentialVM")
	fault(s.Images.Gen1Only && pool.Image == nil && c.Existing.Image == "" && !size.Gen1, "cannot boot this release's generation 1 image")
	return faults
}

// fittingSizes lists the sizes that could serve a pool, general-purpose ones of the wanted vCPU count first.
func fittingSizes(s *survey.Survey, pool config.Pool, vCPUs int) []blueprint.Size {
	sizes := slices.DeleteFunc(slices.Collect(maps.Values(s.Facts.Sizes)), func(size blueprint.Size) bool { return len(faultsOf(s, size, pool)) > 0 })
	distance := func(size blueprint.Size) int {
		d := 2 * max(size.VCPUs-vCPUs, vCPUs-size.VCPUs)
		if !strings.HasPrefix(size.Name, "Standard_D") || size.NVMeOnly || !size.Gen2 {
			d++
		}
		return d
	}
	slices.SortFunc(sizes, func(a, b blueprint.Size) int { return cmp.Or(distance(a)-distance(b), strings.Compare(a.Name, b.Name)) })
	return sizes
}

// SuggestSizes is a remedy that names other sizes that would serve a pool.
func SuggestSizes(s *survey.Survey, pool config.Pool) string {
	current, _ := s.Facts.Sizes.Of(pool.Size)
	least, _ := minimum(s.Cluster, pool)
	var names []string
	for _, size := range fittingSizes(s, pool, max(cmp.Or(current.VCPUs, 2*least), least)) {
		if size.Name != current.Name && len(names) < 4 {
			names = append(names, size.Name)
		}
	}
	if len(names) == 0 {
		return "no other size in " + s.Cluster.Region + " has all that this pool asks for: ask for less, or choose other zones or another region"
	}
	return "these sizes would do: " + strings.Join(names, ", ")
}
