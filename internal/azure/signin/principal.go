package signin

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Principal is who signed in. Only Source is known if the token cannot be read.
type Principal struct {
	// Name is a user's sign-in name, a managed identity's or an application's name, or else the client ID.
	Name     string
	ObjectID string
	// ClientID is empty for a user.
	ClientID string
	Tenant   string
	IsUser   bool
	// Source is one of Sources.
	Source string
}

// Type is the principalType of a role assignment to this principal.
func (p Principal) Type() string {
	if p.IsUser {
		return "User"
	}
	return "ServicePrincipal"
}

// String says who this is, and from which source.
func (p Principal) String() string { return p.Label() + ", from " + p.Source }

// Label says who this is.
func (p Principal) Label() string {
	switch {
	case p.Name == "":
		return "an unnamed principal"
	case p.IsUser:
		return "user " + p.Name
	}
	return "service principal " + p.Name
}

// principalOf reads a token's claims. They need no verifying: the token came from Entra ID and goes back to Azure.
func principalOf(token, source string) Principal {
	var claims struct {
		OID, TID, UPN, AppID, AZP, IDTyp, SCP string

		UniqueName string `json:"unique_name"`
		Username   string `json:"preferred_username"`
		AppName    string `json:"app_displayname"`
		IdentityID string `json:"xms_mirid"`
	}
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return Principal{Source: source}
	}
	p := Principal{ObjectID: claims.OID, Tenant: claims.TID, Source: source}
	// Only a token on a user's behalf has scopes.
	if p.IsUser = claims.IDTyp == "user" || claims.SCP != ""; p.IsUser {
		p.Name = cmp.Or(claims.UPN, claims.Username, claims.UniqueName, claims.OID)
		return p
	}
	p.ClientID = cmp.Or(claims.AppID, claims.AZP)
	identity := claims.IdentityID[strings.LastIndex(claims.IdentityID, "/")+1:]
	p.Name = cmp.Or(identity, claims.AppName, p.ClientID, claims.OID)
	return p
}
