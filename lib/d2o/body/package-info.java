/** Bodies that are spooled, read from files, joined or inflated. */
@NullMarked
package d2o.body;

import org.jspecify.annotations.NullMarked;
