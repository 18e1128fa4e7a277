/** The cryptography behind the handlers that check passwords, tokens and sessions. */
@NullMarked
package d2o.auth;

import org.jspecify.annotations.NullMarked;
