/** The notes that one handler attaches to an exchange for another, or for the logs. */
@NullMarked
package d2o.core.attachment;

import org.jspecify.annotations.NullMarked;
