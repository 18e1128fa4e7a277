/** Sends a request's id to the backend and the client. */
@NullMarked
package d2o.filter.uniqueid;

import org.jspecify.annotations.NullMarked;
