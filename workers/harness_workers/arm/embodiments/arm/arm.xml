<!-- A desk arm of six joints with a parallel gripper, on a table. With all joints at 0 it points up. -->
<mujoco model="arm">
  <compiler angle="radian"/>
  <!-- Elliptic cones with a high impratio keep a gripped cube from creeping out of the fingers. -->
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic center="0.3 0 0.1" extent="1"/>

  <visual>
    <headlight ambient="0.42 0.42 0.44" diffuse="0.32 0.32 0.32" specular="0.05 0.05 0.05"/>
    <quality shadowsize="4096" offsamples="4" numslices="24" numstacks="6" numquads="1"/>
    <map znear="0.01" zfar="10" shadowclip="0.8"/>
  </visual>

  <asset>
    <texture type="skybox" builtin="gradient" width="128" rgb1="0.86 0.93 1" rgb2="0.2 0.27 0.38"/>
    <texture name="grid" type="2d" builtin="flat" mark="edge" width="128" height="128"
             rgb1="0.27 0.3 0.35" markrgb="0.42 0.46 0.52"/>
    <material name="mat" texture="grid" texrepeat="9 12" specular="0" shininess="0"/>
    <material name="wood" rgba="0.82 0.72 0.59 1" specular="0.05"/>
    <material name="shell" rgba="0.95 0.95 0.96 1" specular="0.6" shininess="0.6"/>
    <material name="dark" rgba="0.13 0.14 0.16 1" specular="0.5" shininess="0.5"/>
    <material name="steel" rgba="0.62 0.65 0.7 1" specular="0.9" shininess="0.7"/>
    <material name="accent" rgba="1 0.45 0.1 1" specular="0.4" shininess="0.5"/>
    <mesh name="drum" builtin="supersphere" params="24 1 0.25" scale="0.05 0.05 0.058"/>
    <mesh name="small_drum" builtin="supersphere" params="24 1 0.25" scale="0.041 0.041 0.05"/>
    <mesh name="palm" builtin="supersphere" params="16 0.3 0.3" scale="0.023 0.056 0.02"/>
  </asset>

  <default>
    <joint armature="0.1" damping="1"/>
    <position inheritrange="1"/>
    <default class="link">
      <geom material="shell" density="700"/>
    </default>
    <default class="trim">
      <geom type="cylinder" material="accent" contype="0" conaffinity="0" mass="0"/>
    </default>
    <default class="finger">
      <joint type="slide" range="0 0.04" armature="0.2" damping="12"/>
      <geom type="box" material="steel" density="2000" solref="0.005 1" solimp="0.95 0.99 0.001"/>
    </default>
    <default class="cube">
      <geom type="box" size="0.02 0.02 0.02" mass="0.05" friction="0.5 0.005 0.0001" solref="0.005 1"/>
    </default>
  </default>

  <worldbody>
    <light type="directional" pos="0.7 0.6 1.5" dir="-0.25 -0.45 -1" diffuse="0.5 0.49 0.46" specular="0.3 0.3 0.3"/>
    <camera name="front" pos="1 -0.58 0.68" xyaxes="0.607 0.795 0 -0.374 0.286 0.882" fovy="43"/>

    <geom name="table" type="box" pos="0.25 0 -0.02" size="0.45 0.52 0.02" material="wood" friction="0.4"/>
    <geom class="trim" type="plane" pos="0.39 0 0.0003" size="0.27 0.36 1" material="mat"/>
    <geom class="trim" fromto="0.64 0.46 -0.04 0.64 0.46 -0.72" size="0.022" material="dark"/>
    <geom class="trim" fromto="0.64 -0.46 -0.04 0.64 -0.46 -0.72" size="0.022" material="dark"/>
    <geom class="trim" fromto="-0.14 0.46 -0.04 -0.14 0.46 -0.72" size="0.022" material="dark"/>
    <geom class="trim" fromto="-0.14 -0.46 -0.04 -0.14 -0.46 -0.72" size="0.022" material="dark"/>

    <body name="base" childclass="link">
      <geom type="cylinder" fromto="0 0 0 0 0 0.014" size="0.088" material="dark"/>
      <geom type="cylinder" fromto="0 0 0.014 0 0 0.062" size="0.064"/>
      <geom class="trim" fromto="0 0 0.062 0 0 0.07" size="0.0645"/>
      <body name="turret" pos="0 0 0.072" gravcomp="1">
        <joint name="waist" axis="0 0 1" range="-2.6 2.6"/>
        <geom class="trim" fromto="0 0 -0.002 0 0 0.02" size="0.06" material="dark"/>
        <geom type="cylinder" fromto="0 0 0.02 0 0 0.08" size="0.046"/>
        <body name="upper_arm" pos="0 0 0.088" gravcomp="1">
          <joint name="shoulder" axis="0 1 0" range="-1.5 1.8"/>
          <geom type="mesh" mesh="drum" zaxis="0 1 0" material="dark"/>
          <geom class="trim" fromto="0 -0.06 0 0 0.06 0" size="0.03"/>
          <geom class="trim" fromto="0 -0.062 0 0 0.062 0" size="0.023" material="steel"/>
          <geom type="capsule" fromto="0 0 0.07 0 0 0.245" size="0.037"/>
          <body name="elbow" pos="0 0 0.3" gravcomp="1">
            <joint name="elbow" axis="0 1 0" range="-0.5 2.5"/>
            <geom type="mesh" mesh="small_drum" zaxis="0 1 0" material="dark"/>
            <geom class="trim" fromto="0 -0.052 0 0 0.052 0" size="0.025"/>
            <geom class="trim" fromto="0 -0.054 0 0 0.054 0" size="0.019" material="steel"/>
            <geom type="cylinder" fromto="0 0 0.02 0 0 0.115" size="0.032"/>
            <geom class="trim" fromto="0 0 0.115 0 0 0.127" size="0.0325" material="dark"/>
            <body name="forearm" pos="0 0 0.127" gravcomp="1">
              <joint name="forearm" axis="0 0 1" range="-2.8 2.8"/>
              <geom type="cylinder" fromto="0 0 0 0 0 0.135" size="0.027"/>
              <body name="wrist" pos="0 0 0.153" gravcomp="1">
                <joint name="wrist_pitch" axis="0 1 0" range="-2 2"/>
                <geom type="cylinder" fromto="0 -0.034 0 0 0.034 0" size="0.031" material="dark"/>
                <geom class="trim" fromto="0 -0.036 0 0 0.036 0" size="0.019"/>
                <geom class="trim" fromto="0 -0.038 0 0 0.038 0" size="0.014" material="steel"/>
                <geom type="cylinder" fromto="0 0 0.015 0 0 0.055" size="0.024"/>
                <body name="hand" pos="0 0 0.055" gravcomp="1">
                  <joint name="wrist_roll" axis="0 0 1" range="-2.8 2.8"/>
                  <geom class="trim" fromto="0 0 0 0 0 0.008" size="0.0245"/>
                  <geom type="mesh" mesh="palm" pos="0 0 0.027"/>
                  <geom class="trim" type="box" pos="0 0 0.047" size="0.013 0.05 0.003" material="dark"/>
                  <geom class="trim" type="box" pos="-0.036 0 0.024" size="0.016 0.016 0.009" material="dark"/>
                  <camera name="wrist" pos="-0.048 0 0.036" xyaxes="0 1 0 0.985 0 -0.17" fovy="70"/>
                  <!-- Between the fingertips. z points out of the hand, and the fingers close along y. -->
                  <site name="grip" pos="0 0 0.105"/>
                  <body name="left_finger" pos="0 0 0.05" childclass="finger" gravcomp="1">
                    <joint name="left_finger" axis="0 1 0"/>
                    <geom pos="0 0.007 0.018" size="0.011 0.005 0.018"/>
                    <geom pos="0 0.005 0.05" size="0.009 0.005 0.015" material="dark" condim="4" friction="1.2 0.01"/>
                  </body>
                  <body name="right_finger" pos="0 0 0.05" childclass="finger" gravcomp="1">
                    <joint name="right_finger" axis="0 -1 0"/>
                    <geom pos="0 -0.007 0.018" size="0.011 0.005 0.018"/>
                    <geom pos="0 -0.005 0.05" size="0.009 0.005 0.015" material="dark" condim="4" friction="1.2 0.01"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <body name="red_cube" pos="0.3 0.31 0.02">
      <freejoint name="red_cube"/>
      <geom class="cube" rgba="0.92 0.16 0.18 1"/>
    </body>
    <body name="yellow_cube" pos="0.39 0.31 0.02">
      <freejoint name="yellow_cube"/>
      <geom class="cube" rgba="1 0.84 0.12 1"/>
    </body>
    <body name="blue_cube" pos="0.48 0.31 0.02">
      <freejoint name="blue_cube"/>
      <geom class="cube" rgba="0.14 0.42 0.98 1"/>
    </body>
    <!-- Marks, which nothing touches. One that a task has no use for waits inside the base. -->
    <body name="pad" mocap="true" pos="0 0 0.035">
      <geom class="trim" size="0.045 0.0006" rgba="0.16 0.8 0.42 1"/>
    </body>
    <body name="ball" mocap="true" pos="0 0 0.035">
      <geom class="trim" type="ellipsoid" size="0.02 0.02 0.02" rgba="0.72 0.25 0.95 1"/>
    </body>
  </worldbody>

  <contact>
    <exclude body1="base" body2="turret"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="left_finger" joint2="right_finger" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="waist" kp="900" kv="45" forcerange="-60 60"/>
    <position joint="shoulder" kp="1200" kv="60" forcerange="-60 60"/>
    <position joint="elbow" kp="800" kv="40" forcerange="-40 40"/>
    <position joint="forearm" kp="200" kv="9" forcerange="-15 15"/>
    <position joint="wrist_pitch" kp="200" kv="9" forcerange="-15 15"/>
    <position joint="wrist_roll" kp="200" kv="9" forcerange="-15 15"/>
    <position joint="left_finger" kp="400" kv="10" forcerange="-15 15"/>
    <position joint="right_finger" kp="400" kv="10" forcerange="-15 15"/>
  </actuator>
</mujoco>
