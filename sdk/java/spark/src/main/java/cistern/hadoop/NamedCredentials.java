package cistern.hadoop;

import java.io.IOException;
import java.net.URI;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.ReflectionUtils;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProviderChain;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.ContainerCredentialsProvider;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider;
import software.amazon.awssdk.auth.credentials.InstanceProfileCredentialsProvider;
import software.amazon.awssdk.core.exception.SdkClientException;

/**
 * Makes the credential providers that a setting names. Vendors move the standard ones to packages
 * of their own, so those are known by their simple names, and this jar's SDK stands in for them.
 */
record NamedCredentials(URI bucket, Configuration conf, S3aSettings settings) {
  static final String KEYS = "SimpleAWSCredentialsProvider";
  static final String DEFAULT_CHAIN = "DefaultCredentialsProvider";

  /** Each request is signed by the first of these classes that has credentials. */
  AwsCredentialsProvider chain(List<String> classes) throws IOException {
    AwsCredentialsProviderChain.Builder chain =
        AwsCredentialsProviderChain.builder().reuseLastProviderEnabled(false);
    for (String name : classes.isEmpty() ? List.of(KEYS, DEFAULT_CHAIN) : classes) {
      chain.addCredentialsProvider(provider(name));
    }
    return chain.build();
  }

  private AwsCredentialsProvider provider(String name) throws IOException {
    return switch (name.substring(name.lastIndexOf('.') + 1)) {
      case KEYS, "TemporaryAWSCredentialsProvider" -> this::keys;
      case "EnvironmentVariableCredentialsProvider" ->
          EnvironmentVariableCredentialsProvider.create();
      case "InstanceProfileCredentialsProvider" -> InstanceProfileCredentialsProvider.create();
      case "IAMInstanceCredentialsProvider" ->
          AwsCredentialsProviderChain.of(
              ContainerCredentialsProvider.create(), InstanceProfileCredentialsProvider.create());
      case DEFAULT_CHAIN, "DefaultAWSCredentialsProviderChain" ->
          DefaultCredentialsProvider.builder().build();
      default -> new BorrowedCredentials(instantiate(name));
    };
  }

  private AwsCredentials keys() {
    try {
      String id = settings.secret("access.key");
      String secret = settings.secret("secret.key");
      String token = settings.secret("session.token");
      if (id == null || secret == null) {
        throw SdkClientException.create("Hadoop's settings have no keys");
      }
      return token == null
          ? AwsBasicCredentials.create(id, secret)
          : AwsSessionCredentials.create(id, secret, token);
    } catch (IOException e) {
      throw SdkClientException.create("reading the keys in Hadoop's settings: " + e, e);
    }
  }

  private Object instantiate(String name) throws IOException {
    try {
      Class<?> type = conf.getClassByName(name);
      try {
        return type.getConstructor(URI.class, Configuration.class).newInstance(bucket, conf);
      } catch (NoSuchMethodException takesNoArguments) {
        return ReflectionUtils.newInstance(type, conf);
      }
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      throw new IOException("making the provider " + name + ": " + e, e);
    }
  }
}
