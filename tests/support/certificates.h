/* Certificates, made when a test needs them. Each is NAME.pem with NAME.key. */
#pragma once

/* Makes `ca`, and signed by it `server` (for localhost and 127.0.0.1) and `client`. */
void certificates_make(const char *folder);
/* Makes or renews one that the folder's `ca` signs, with `name` as its common name. */
void certificate_issue(const char *folder, const char *name);
