package cloud

import (
	"crypto/rsa"
	"encoding/base64"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"
)

const (
	osProfileField    = "properties.osProfile"
	largestCustomData = 65535
)

var reservedUsers = strings.Fields(`administrator admin user user1 test user2 test1 user3 admin1 1 123 a actuser adm admin2 aspnet
	backup console david guest john owner root server sql support support_388945a0 sys test2 test3 user4 user5`)

func prepareOSProfile(w *write) {
	profile := w.doc.Doc(osProfileField)
	if w.need(profile != nil, "InvalidParameter", "Required parameter 'osProfile' is missing (null)."); profile == nil {
		return
	}
	w.fixed(osProfileField+".adminUsername", osProfileField+".computerName", osProfileField+".linuxConfiguration.ssh")
	profile.fill(obj{"linuxConfiguration.disablePasswordAuthentication": false, "linuxConfiguration.provisionVMAgent": true, "secrets": []any{}})
	if w.old != nil {
		if profile.has("customData") && profile.Str("customData") != w.old.customData {
			w.check(refuse(409, "PropertyChangeNotAllowed", "Changing property 'osProfile.customData' is not allowed."))
		}
		return
	}
	host, user := profile.Str("computerName"), profile.Str("adminUsername")
	w.need(vmName.check(host) == nil && !allDigits(host), "InvalidParameter", "The Linux host name '%s' is missing or invalid.", host)
	w.need(user != "" && len(user) <= 64 && !oneOf(user, reservedUsers...) && !strings.HasSuffix(user, "."), "InvalidParameter", "The Admin Username specified is not allowed.")
	data, err := base64.StdEncoding.DecodeString(profile.Str("customData"))
	w.need(err == nil && len(data) <= largestCustomData, "InvalidParameter", "Custom data in OSProfile must be in Base64 encoding and with a maximum length of 87380 characters.")
	keys := profile.Docs("linuxConfiguration.ssh.publicKeys")
	for _, key := range keys {
		w.need(key.Str("path") == "/home/"+user+"/.ssh/authorized_keys", "InvalidParameter", "Destination path for SSH public keys is currently limited to /home/%s/.ssh/authorized_keys.", user)
		w.need(validSSHKey(key.Str("keyData")), "InvalidParameter", "The value of parameter linuxConfiguration.ssh.publicKeys.keyData is invalid.")
	}
	if profile.Bool("linuxConfiguration.disablePasswordAuthentication") {
		w.need(len(keys) > 0, "InvalidParameter", "Authentication using either SSH or by user name and password must be enabled in Linux profile.")
	} else {
		w.need(validPassword(profile.Str("adminPassword")), "InvalidParameter", "The supplied password must be between 6-72 characters long and must satisfy at least 3 of the 4 complexity requirements.")
	}
}

func allDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

func validSSHKey(text string) bool {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return false
	}
	if key.Type() == ssh.KeyAlgoRSA {
		return key.(ssh.CryptoPublicKey).CryptoPublicKey().(*rsa.PublicKey).N.BitLen() >= 2048
	}
	return key.Type() == ssh.KeyAlgoED25519
}

func validPassword(password string) bool {
	special := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	classes := 0
	for _, class := range []func(rune) bool{unicode.IsLower, unicode.IsUpper, unicode.IsDigit, special} {
		if strings.ContainsFunc(password, class) {
			classes++
		}
	}
	return len(password) >= 6 && len(password) <= 72 && classes >= 3 && !strings.ContainsFunc(password, unicode.IsControl)
}
