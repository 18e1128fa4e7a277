/** What a config says about listeners, and the sockets that they bind. */
@NullMarked
package d2o.server.listen;

import org.jspecify.annotations.NullMarked;
