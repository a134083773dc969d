package sandbox

import (
	"fmt"
	"strings"
)

// remedy finds out why namespaces do not work here, and says how to allow them.
func remedy(self string, readFile func(string) ([]byte, error)) string {
	is := func(setting, value string) bool {
		text, err := readFile("/proc/sys/" + strings.ReplaceAll(setting, ".", "/"))
		return err == nil && strings.TrimSpace(string(text)) == value
	}
	exists := func(file string) bool {
		_, err := readFile(file)
		return err == nil
	}
	switch {
	case !kernelAtLeast(5, 12):
		return "the sandbox needs Linux 5.12 or later"
	case is("user.max_user_namespaces", "0"):
		return "user namespaces are switched off: sudo sysctl -w user.max_user_namespaces=15000"
	case is("kernel.unprivileged_userns_clone", "0"):
		return "user namespaces are kept for root: sudo sysctl -w kernel.unprivileged_userns_clone=1"
	case is("kernel.apparmor_restrict_unprivileged_userns", "1"):
		return fmt.Sprintf(`AppArmor restricts user namespaces, as it does from Ubuntu 24.04. Allow them for this program:
  echo 'abi <abi/4.0>, profile ablate "%s" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/ablate
  sudo apparmor_parser -r /etc/apparmor.d/ablate
or, on a CI runner or with go run, for every program until the next boot:
  sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`, self)
	case exists("/.dockerenv") || exists("/run/.containerenv"):
		return "this container forbids namespaces: start it with " +
			"--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
	}
	return "allow this user to create user namespaces; `unshare --user --map-root-user --mount --pid --net --fork --mount-proc true` must succeed"
}
