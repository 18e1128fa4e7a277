/** Bodies that are spooled, read from files or joined. */
@NullMarked
package d2o.body;

import org.jspecify.annotations.NullMarked;
