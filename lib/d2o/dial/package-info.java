/** Outgoing connections for any protocol: name look-ups, the race between addresses, and TLS. */
@NullMarked
package d2o.dial;

import org.jspecify.annotations.NullMarked;
