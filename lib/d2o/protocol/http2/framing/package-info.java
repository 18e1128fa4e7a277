/** HTTP/2 below the requests: frames, streams, flow control and priorities. Netty parses what the client sends. */
@NullMarked
package d2o.protocol.http2.framing;

import org.jspecify.annotations.NullMarked;
