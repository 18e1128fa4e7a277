/** Connections that an application has taken over. */
@NullMarked
package d2o.protocol.hijack;

import org.jspecify.annotations.NullMarked;
