package config

import (
	"cmp"
	"fmt"
	"strings"
)

func (r *reader) readOSDisk(m machine, pool *Pool) {
	const imageGB = 16
	size := m.get("osDisk.diskSizeGB")
	if gb := size.number(); gb > 0 && gb < imageGB {
		r.fail(size.at, fmt.Sprintf("%d GB is smaller than the boot image", gb), "use 120 or more, or 0 for the default")
	}
	pool.DiskGB = cmp.Or(int32(size.number()), pool.DiskGB)
	pool.DiskType = cmp.Or(m.get("osDisk.diskType").value, "Premium_LRS")
	pool.DiskEncryptionSet = r.readNamed(m.get("osDisk.diskEncryptionSet"), "subscriptionId", diskRule)

	pool.EncryptionAtHost = m.get("encryptionAtHost").isTrue()
	if own := m.own.get("encryptionAtHost"); own.isFalse() && pool.EncryptionAtHost {
		r.warn(own.at, "false does not switch off what defaultMachinePlatform switches on, here as in the installer", "set it on each pool that needs it instead")
	}
}

func (r *reader) readDataDisks(disks *node, pool *Pool) {
	for _, n := range disks.children {
		suffix, lun, kind := n.get("nameSuffix"), n.get("lun"), n.get("managedDisk.storageAccountType")
		r.require(n.get("diskSizeGB"), "add the disk's size")
		r.require(lun, "add a number from 0 to 63 that no other disk of the pool has")
		disk := DataDisk{
			NameSuffix: r.requiredName(suffix, diskRule),
			SizeGB:     int32(n.get("diskSizeGB").number()),
			LUN:        int32(lun.number()),
			Caching:    n.get("cachingType").value,
			Type:       kind.value,
		}
		if set := r.resourceID(n.get("managedDisk.diskEncryptionSet.id"), encryptionSetType); set.text != "" {
			disk.EncryptionSet = Named{Subscription: set.subscription, Group: set.group, Name: set.name}
		}
		for _, other := range pool.DataDisks {
			if other.LUN == disk.LUN {
				r.fail(lun.at, "is taken by another disk of the pool", "give each disk its own")
			}
			if strings.EqualFold(other.NameSuffix, disk.NameSuffix) {
				r.fail(suffix.at, "is taken by another disk of the pool", "give each disk its own")
			}
		}
		if disk.Type == "UltraSSD_LRS" && !pool.UltraSSD {
			r.fail(kind.at, "an ultra disk needs a machine that can take one", "set ultraSSDCapability to Enabled on the pool")
		}
		if (disk.Type == "UltraSSD_LRS" || disk.Type == "PremiumV2_LRS") && cmp.Or(disk.Caching, "None") != "None" {
			r.fail(n.get("cachingType").at, disk.Type+" disks have no host cache", "set it to None")
		}
		pool.DataDisks = append(pool.DataDisks, disk)
	}
}

func (r *reader) readSecurity(m machine, pool *Pool) {
	settings, profile := m.get("settings"), m.get("osDisk.securityProfile")
	securityType := settings.get("securityType")
	pool.SecurityType = securityType.value
	pool.DiskSecurity = profile.get("securityEncryptionType").value
	pool.DiskSecurityEncryptionSet = r.readNamed(profile.get("diskEncryptionSet"), "subscriptionId", diskRule)
	if r.isBroken(securityType.at) {
		return
	}
	firmware := &node{}
	for _, option := range [][2]string{{"TrustedLaunch", "trustedLaunch"}, {"ConfidentialVM", "confidentialVM"}} {
		chosen, block := option[0] == pool.SecurityType, settings.get(option[1])
		switch {
		case chosen:
			r.require(block, "add it, with secureBoot and virtualizedTrustedPlatformModule under uefiSettings")
			firmware = block.get("uefiSettings")
		case block.filled():
			r.fail(block.at, "has no effect unless securityType is "+option[0], "set securityType so, or remove the block")
		}
	}
	pool.SecureBoot = firmware.get("secureBoot").value == "Enabled"
	pool.VTPM = firmware.get("virtualizedTrustedPlatformModule").value == "Enabled"
	if pool.SecurityType == "ConfidentialVM" {
		r.checkConfidential(m, firmware, pool)
	} else if profile.filled() {
		r.fail(profile.at, "is for confidential VMs only", "set settings.securityType to ConfidentialVM, or remove the block")
	}
}

func (r *reader) checkConfidential(m machine, firmware *node, pool *Pool) {
	profile := m.get("osDisk.securityProfile")
	r.require(profile.get("securityEncryptionType"), "a confidential VM needs it: write VMGuestStateOnly or DiskWithVMGuestState")
	if !pool.VTPM {
		r.fail(firmware.get("virtualizedTrustedPlatformModule").at, "a confidential VM needs a virtual TPM", "set it to Enabled")
	}
	if pool.DiskSecurity != "DiskWithVMGuestState" {
		return
	}
	if !pool.SecureBoot {
		r.fail(firmware.get("secureBoot").at, "DiskWithVMGuestState needs secure boot", "set it to Enabled")
	}
	if pool.EncryptionAtHost {
		r.fail(m.get("encryptionAtHost").at, "cannot be combined with DiskWithVMGuestState", "remove it, or use VMGuestStateOnly")
	}
}
