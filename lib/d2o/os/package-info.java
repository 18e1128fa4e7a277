/** The C library, descriptors, child processes and what takes root. */
@NullMarked
package d2o.os;

import org.jspecify.annotations.NullMarked;
