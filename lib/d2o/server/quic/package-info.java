/** QUIC listeners and their handshakes. */
@NullMarked
package d2o.server.quic;

import org.jspecify.annotations.NullMarked;
