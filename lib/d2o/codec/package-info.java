/** The wire formats that the server and the client both read and write. */
@NullMarked
package d2o.codec;

import org.jspecify.annotations.NullMarked;
