/** Tables on S3, through the AWS SDK. Nothing here needs Hadoop. */
@NullMarked
package cistern.s3;

import org.jspecify.annotations.NullMarked;
