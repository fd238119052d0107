package minidfs.bridge.driver;

import java.lang.reflect.Proxy;
import minidfs.bridge.Bridge;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider;

/** How Hadoop's client finds us. We come first on the class path, and take a job whichever framework it asks for. */
public final class Provider extends ClientProtocolProvider {
  static {
    Bridge.install();
  }

  @Override
  public ClientProtocol create(Configuration conf) {
    if (!isInCharge()) {
      return null;
    }
    Class<?>[] protocol = {ClientProtocol.class};
    return (ClientProtocol) Proxy.newProxyInstance(Provider.class.getClassLoader(), protocol, new Tracker());
  }

  /** Not so in a jar that was built after {@code minidfs ide} and then taken to a real Hadoop. */
  private static boolean isInCharge() {
    return Provider.class.getClassLoader() == Job.class.getClassLoader();
  }

  @Override
  public ClientProtocol create(java.net.InetSocketAddress address, Configuration conf) {
    return create(conf);
  }

  @Override
  public void close(ClientProtocol protocol) { }
}
