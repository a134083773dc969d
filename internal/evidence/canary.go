package evidence

// A Canary is a trial of the observer itself: something that its sandbox must stop, or that it must see.
type Canary struct {
	Name   string `json:"name"`
	Held   bool   `json:"held" doc:"It failed or was seen, as it must."`
	Detail string `json:"detail"`
}

// KeyCanary names the one that tries to read the signing key.
const KeyCanary = "signing_key"
